"""A Python script that repeats a fit from its input."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from topicchains.api.fit import Fit
from topicchains.corpus.options import CorpusOptions


def format_repeat_script(fit: Fit) -> str:
    """Return code that makes `fit` from `SOURCE`. A fit does not record its input's path or column names."""
    recipe, seeds = fit.corpus.recipe, fit.metadata.all_seeds
    # The recipe holds the stop words and phrases themselves, where the options name their lists.
    options = {
        option.name: recipe[option.name]
        for option in fields(CorpusOptions)
        if isinstance(recipe.get(option.name), str | int | float) and recipe[option.name] != option.default
    }
    if recipe.get("tokenizer") or recipe.get("stop_lists"):
        options["stop_words"] = list(recipe.get("stop_lists") or ["none"])
    if recipe.get("tokenizer") == "words" and "tokenizer_version" not in recipe:
        options["tokenizer_version"] = 1
    if "phrase_threshold" in recipe:
        options["learn_phrases"] = True
    parameters = {name: getattr(fit.model, name) for name in fit.model.settings()}
    sampling = {
        "chains": fit.n_chains // len(seeds),
        "sweeps": fit.sweeps,
        "warmup": fit.warmup,
        "thin": fit.thin,
    }
    if split := fit.metadata.heldout:
        sampling |= {"heldout": split["share"], "heldout_seed": split["seed"]}
    phrases = ["phrases=PHRASES"] if recipe.get("listed_phrase_count") else []
    lines = [
        "import topicchains as tc\nfrom topicchains import Gamma\n",
        f"corpus = tc.Corpus.read({_format_arguments(options, 'SOURCE', *phrases)})",
        f"model = tc.{type(fit.model).__name__}({_format_arguments(parameters)})",
    ]
    call = f"tc.fit({_format_arguments(sampling, 'corpus', 'model')}, seed="
    count = fit.consensus_topics.requested_count if fit.has_consensus_topics else 0
    if len(seeds) > 1:
        lines.append(f"# {fit.n_chains} chains in all. Adjust `chains` if the seeds had unequal numbers.")
    if len(seeds) > 1 or count:
        lines.append(f"fits = [{call}seed) for seed in {seeds}]")
        lines.append(f"fit = tc.pool_fits({_format_arguments({'n_topics': count or None}, 'fits')})")
    else:
        lines.append(f"fit = {call}{fit.seed})")
    if not fit.has_consensus_topics:
        return "\n".join([*lines, f"fit = fit.chain({fit.representative})"])
    remaining = list(range(sum(map(len, fit.topic_groups))))  # the original number of each current topic
    for group in fit.topic_groups:
        if len(group) > 1:
            lines.append(f"fit.merge_topics({[remaining.index(topic) for topic in group]})")
            remaining = [topic for topic in remaining if topic == min(group) or topic not in group]
    return "\n".join(lines)


def _format_arguments(keywords: Mapping[str, Any], *expressions: str) -> str:
    return ", ".join(
        [*expressions, *(f"{name}={value!r}" for name, value in keywords.items() if value is not None)]
    )
