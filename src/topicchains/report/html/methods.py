"""The methods paragraph, with its references, to paste into a paper."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from topicchains.analysis.cluster_evidence import MIN_BAYES_FACTOR
from topicchains.analysis.diagnostics import MAX_RHAT, MIN_ESS
from topicchains.analysis.stability import (
    MIN_MATCH_COSINE,
    MIN_TOPIC_SHARE,
    MIN_TOPIC_TOKENS,
    REPRODUCIBLE_COSINE,
)
from topicchains.analysis.words import RELEVANCE_WEIGHT
from topicchains.api.fit import Fit
from topicchains.formatting import format_number, format_rhat, join_with_and, pluralize
from topicchains.models.specs import LDA, ClusteredHDP
from topicchains.report.html.repeat import format_repeat_script

if TYPE_CHECKING:
    from topicchains.api.effects import Effects

# By citation key. A model's own references are on its specification.
REFERENCES = {
    "Bouma 2009": "Bouma, G. (2009). Normalized (pointwise) mutual information in collocation extraction. "
    "Proceedings of GSCL, 31-40.",
    "Porter 2001": "Porter, M. F. (2001). Snowball: A language for stemming algorithms.",
    "Schaefer 2015": ClusteredHDP.references["Schaefer 2015"],  # for its stop list
    "Sievert and Shirley 2014": "Sievert, C., and Shirley, K. (2014). LDAvis: A method for visualizing and "
    "interpreting topics. Proceedings of the Workshop on Interactive Language Learning, Visualization, and "
    "Interfaces, 63-70.",
    "Vehtari et al. 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., and Bürkner, P.-C. (2021). "
    "Rank-normalization, folding, and localization: An improved R-hat for assessing convergence of MCMC. "
    "Bayesian Analysis, 16(2), 667-718. doi:10.1214/20-BA1221",
}
_TOKENIZERS = {
    "words": "split into lower-case words",
    "treebank": "split into lower-case Treebank tokens",
    "whitespace": "split at white space",
}
_LIMITS = {  # with the value at which each does nothing
    "tfidf_stop_words": ("the {:,} words of lowest mean TF-IDF", 0),
    "min_count": ("words that occur fewer than {:,} times", 1),
    "min_documents": ("words in fewer than {:,} documents", 1),
    "max_document_share": ("words whose share of the documents is over {}", 1),
    "max_words": ("all but the {:,} most frequent words", None),
}


class Methods(NamedTuple):
    paragraph: str
    references: list[str]
    settings: dict[str, str]
    script: str  # Python that repeats the fit


def describe_methods(fit: Fit, effects: Effects | None = None) -> Methods:
    """Return the methods paragraph, the references that it cites, every setting and version, and a script."""
    sentences = [*_describe_preprocessing(fit), *_describe_sampling(fit), *_describe_summaries(fit)]
    paragraph = " ".join([*sentences, effects.methods] if effects else sentences)
    parameters = {name: getattr(fit.model, name) for name in fit.model.settings()}
    settings = {"model": fit.model.name, **parameters}
    settings |= {name: getattr(fit, name) for name in ("sweeps", "warmup", "thin")}
    settings |= {"chains": fit.n_chains, "seed": ", ".join(map(str, fit.metadata.all_seeds))}
    if split := fit.metadata.heldout:
        settings |= {"heldout": split["share"], "heldout_seed": split["seed"]}
    recipe = fit.corpus.recipe.items()
    settings |= {name: value for name, value in recipe if isinstance(value, str | int | float)}
    settings |= {"corpus fingerprint": fit.metadata.corpus_fingerprint, **fit.versions}
    references = sorted((REFERENCES | fit.model.references).items())
    return Methods(
        paragraph,
        [reference for key, reference in references if key in paragraph],
        {name: "chosen from the corpus" if value is None else str(value) for name, value in settings.items()},
        format_repeat_script(fit),
    )


def _describe_preprocessing(fit: Fit) -> Iterator[str]:
    corpus, recipe = fit.corpus, fit.corpus.recipe
    documents = pluralize(corpus.n_documents, "document")
    if unit := recipe.get("unit"):
        documents += f" (one per {unit})"
    if "passage" in corpus.metadata and "source" in corpus.metadata:
        texts = pluralize(len(set(corpus.metadata["source"])), "text")
        texts += f" (one per {unit})" if unit else ""
        length = f" of about {recipe['passage_words']:,} words" if "passage_words" in recipe else ""
        documents = f"{texts} cut into {pluralize(corpus.n_documents, 'passage')}{length}"
    split = _TOKENIZERS.get(recipe.get("tokenizer") or "", "taken as already tokenised")
    stem = " and reduced to Snowball stems (Porter 2001)" if recipe.get("stem") else ""
    yield f"The corpus, {documents}, was {split}{stem}."
    if count := recipe.get("listed_phrase_count"):
        yield f"We joined the words of {pluralize(count, 'listed phrase')} into single tokens."
    if "phrase_threshold" in recipe:
        yield (
            f"We joined {pluralize(recipe.get('learned_phrase_count', 0), 'learned phrase')} with at least "
            f"{recipe['phrase_min_count']:,} occurrences and a normalised pointwise mutual information "
            f"(Bouma 2009) of at least {recipe['phrase_threshold']}."
        )
    lists = ["Schaefer 2015" if name == "schaefer" else name for name in recipe.get("stop_lists", ())]
    removed = [f"stop words (list{'s' * (len(lists) > 1)}: {', '.join(lists)})"] if lists else []
    removed += [
        phrase.format(recipe[name])
        for name, (phrase, neutral) in _LIMITS.items()
        if recipe.get(name, neutral) != neutral
    ]
    if removed:
        yield f"We removed {join_with_and(removed)}."
    if fit.heldout:
        yield (
            f"We held out {fit.heldout.share * 100:.12g}% of each document's tokens for evaluation, "
            f"selected with seed {fit.heldout.seed}."
        )
    words = pluralize(len(corpus.vocabulary), "distinct word")
    yield f"That left {pluralize(corpus.n_tokens, 'token')} of {words}."


def _describe_sampling(fit: Fit) -> Iterator[str]:
    parameters = vars(fit.model)
    model = fit.model.format_citation()
    yield f"We fitted {model} by Markov chain Monte Carlo, using topicchains {fit.versions['topicchains']}."
    if length := fit.metadata.passage_tokens:
        yield (
            f"Each passage of about {length:,} tokens had its own topic proportions, and a document's "
            "topic counts are the sums over its passages."
        )
    if fixed := [f"{name} at {value:.12g}" for name, value in parameters.items() if isinstance(value, float)]:
        yield f"We fixed {join_with_and(fixed)}."
    priors = [
        f"{name} ~ Gamma({prior.shape:.12g}, {prior.rate:.12g})" for name, prior in fit.model.priors.items()
    ]
    if priors:
        yield f"We learned hyperparameters under the priors {join_with_and(priors)}, given as shape and rate."
    if isinstance(fit.model, LDA) and "alpha" in fit.model.priors:
        yield "Alpha was asymmetric, with one value per topic."
    seeds = fit.metadata.all_seeds
    origin = f"{'seeds' if seeds[1:] else 'seed'} {join_with_and(map(str, seeds))}"
    yield (
        f"We ran {pluralize(fit.n_chains, 'chain')} of {pluralize(fit.sweeps, 'sweep')} from {origin}, "
        f"discarded the first {fit.warmup:,} and kept one sweep in {fit.thin:,}."
    )
    diagnosis = fit.diagnostics
    if fit.n_chains == 1 or not diagnosis.rhats:
        yield "Agreement between chains was not assessed."
        return
    yield (
        "Over the quantities that need no topic labels, the largest rank-normalised R-hat (Vehtari et al. "
        f"2021) was {format_rhat(diagnosis.max_rhat, 3)} and the smallest effective "
        f"sample size {diagnosis.min_ess:,.0f}, which "
        f"{'meets' if diagnosis.converged else 'does not meet'} the criteria for convergence "
        f"(at most {MAX_RHAT} and at least {MIN_ESS})."
    )


def _describe_consensus(fit: Fit) -> Iterator[str]:
    consensus, groups = fit.consensus_topics, fit.topic_groups
    topics = pluralize(sum(map(len, groups)), "consensus topic")
    states = f"{pluralize(len(consensus.state_chains), 'state')} of {pluralize(fit.n_chains, 'chain')}"
    if consensus.is_factorized:
        yield (
            f"We report {topics}, averaged over {states}. They come from a non-negative factorisation, by "
            "EM, of the token counts by sampled topic, "
            f"{'passage' if fit.metadata.passage_tokens else 'document'} and word."
        )
    else:
        yield (
            f"We report {topics}, averaged over {states} after matching the chains' topics one to one by "
            "the cosine similarity of their word counts."
        )
    if consensus.requested_count:
        yield "We set their number."
    elif not hasattr(fit.model, "topics"):
        yield "Their number was chosen from the corpus size and their reproducibility, without labels."
    if merged := [group for group in groups if len(group) > 1]:
        yield f"We then merged {sum(map(len, merged))} of them into {len(merged)}."
    if len(consensus.state_chains) > 1:
        yield "The interval of a topic's share is a Student's t prediction interval over those states."
    if fit.n_chains > 1:
        method = (
            "cosine similarity with its match in a fit with new seeds, as predicted by factorising each half "
            "of the chains separately"
            if consensus.is_factorized
            else "mean cosine similarity across chains"
        )
        stable = fit.stability.stable
        yield (
            f"A topic's reproducibility is its {method}. It was at least {REPRODUCIBLE_COSINE} for "
            f"{stable.sum():,} of {pluralize(fit.n_topics, 'topic')}, holding "
            f"{fit.stability.shares[stable].sum():.1%} of the tokens."
        )


def _describe_summaries(fit: Fit) -> Iterator[str]:
    matches, topics = fit.stability, pluralize(fit.n_topics, "topic")
    if fit.has_consensus_topics:
        yield from _describe_consensus(fit)
    elif fit.n_chains == 1:
        yield f"We report the {topics} of the chain's last state."
    else:
        yield (
            f"We report the {topics} in the last state of chain {fit.representative}"
            f"{', the median chain by mean log likelihood' if _is_median_chain(fit) else ''}. We matched "
            "them one to one with those of each other chain by the cosine similarity of their word counts, "
            f"and call a topic stable if every match is at least {MIN_MATCH_COSINE}."
        )
        yield (
            f"Of the {pluralize(int(matches.large.sum()), 'topic')} with at least {MIN_TOPIC_TOKENS} tokens "
            f"and {min(MIN_TOPIC_SHARE, 1 / fit.n_topics):.2%} of the text, {len(matches.leading):,} were "
            f"stable, holding {matches.coverage:.0%} of the text."
        )
    yield f"Distinctive words are ranked by relevance (Sievert and Shirley 2014), weight {RELEVANCE_WEIGHT}."
    if fit.model.clustered:
        yield (
            "Clusters are the partition found by a search for the greatest posterior expected adjusted Rand "
            f"index over {pluralize(fit.draws('clusters').shape[1], 'draw')} per chain."
        )
        yield (
            "The partition was tested against a model without groups, on topics sampled without clusters, "
            f"and {'passed' if fit.has_cluster_structure else 'did not pass'} "
            f"(a Bayes factor above {MIN_BAYES_FACTOR})."
        )
    if score := fit.heldout:
        yield (
            f"Held-out perplexity, with predictions averaged over all kept draws, was "
            f"{format_number(score.perplexity)} on {pluralize(score.n_tokens, 'token')}, against "
            f"{format_number(score.unigram_perplexity)} for word frequencies alone."
        )


def _is_median_chain(fit: Fit) -> bool:
    """Return whether the displayed chain is the median one; `Fit.chain` may select another."""
    means = fit.trace["log_likelihood"].mean(axis=1)
    return bool(means[fit.representative] == sorted(means)[fit.n_chains // 2])
