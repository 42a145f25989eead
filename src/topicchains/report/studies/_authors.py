"""The sections that the author studies share: topics with their authors, and perplexity by sweep."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from topicchains.api.fit import Fit
from topicchains.corpus.corpus import Corpus
from topicchains.models.specs import LDA, HDPAuthor
from topicchains.report.baselines import make_unigram_row
from topicchains.report.figures import COLORS, create_figure, use_figure_style
from topicchains.report.markdown import MarkdownPage
from topicchains.report.metrics import FitMetrics, group_by_split
from topicchains.report.studies import _common
from topicchains.report.studies._yang_hsu import PublishedTopic
from topicchains.report.tables import Table, add_sd_names

_COLOR_ORDER = ["HDPauthor 1", "HDPauthor 2", "Author-Topic", "HDP", "BM25", "LDA"]
_LEADING_TOPIC_COUNT = 8


def make_method_names(fits: Sequence[FitMetrics]) -> dict[FitMetrics, str]:
    """Name each fit by its model, and by its other settings only if another fit has the same model."""
    names = []
    for fit in fits:
        mixture = f" {fit.model.mixture}" if isinstance(fit.model, HDPAuthor) else ""
        topics = f" (K = {fit.model.topics})" if isinstance(fit.model, LDA) else ""
        names.append(fit.model.display_name + mixture + topics)
    return {
        fit: name if names.count(name) == 1 else f"{name} ({fit.corpus_name}, {variant})"
        for fit, name, variant in zip(fits, names, _common.describe_variants(fits), strict=True)
    }


def get_method_color(method: str) -> str:
    """Return the colour that the method's model has in every figure."""
    model = method.partition(" (")[0]
    return COLORS[_COLOR_ORDER.index(model) if model in _COLOR_ORDER else -1]


def find_hdp_author_fit(fits: Sequence[FitMetrics]) -> FitMetrics | None:
    """Return the study's first HDPauthor fit, preferring one with no tokens held out."""
    candidates = [fit for fit in fits if isinstance(fit.model, HDPAuthor)]
    return min(candidates, key=lambda fit: fit.heldout is not None, default=None)


def describe_size(corpus: Corpus, document_noun: str) -> str:
    return f"{corpus.n_documents:,} {document_noun} by {len(corpus.author_names):,} authors"


def add_topic_tables(
    page: MarkdownPage, fit: Fit, table_number: int, title: str, published: Sequence[PublishedTopic]
) -> None:
    """Add the leading topics with their words and authors, then our nearest to each `published` topic.

    `fit` is one chain's view, since the paper's tables show sampled topics.
    """
    frame = _common.make_topic_frame(fit, fit.stability.reading_order[:_LEADING_TOPIC_COUNT])
    words, authors = [], []
    for topic in frame["topic"]:
        top, counts = fit.top_words(topic), fit.word_counts[[topic]].toarray()[0] + fit.topic_set.smoothing
        words.append(_format_weights(pd.Series(np.sort(counts / counts.sum())[::-1][: len(top)], top)))
        authors.append(_format_weights(fit.authors.of_topic(topic)["share_of_topic"]))
    note = (
        "Each word has its probability in the topic, and each author their share of it. "
        f"{fit.stability.describe()} {_common.STABILITY_NOTE}"
    )
    page.add_table(Table(f"table_{table_number}", title, frame.assign(words=words, authors=authors), note))
    title = f"The paper's Table {table_number} and our nearest topics"
    note = (
        "Ours is the large topic nearest, in Hellinger distance, to an even mix of the paper's ten words. "
        "It is picked for its similarity, so a match shows that the fit has such a topic, and no more."
    )
    page.add_table(Table(f"table_{table_number}_published", title, _match_topics(fit, published), note))


def _match_topics(fit: Fit, published: Sequence[PublishedTopic]) -> pd.DataFrame:
    index_by_word = {word: index for index, word in enumerate(fit.corpus.spellings)}
    # Topics are numbered by size, so the large ones come first.
    large = slice(max(1, np.count_nonzero(fit.stability.large)))
    counts, sizes = fit.word_counts[large], fit.topic_sizes[large, None]
    rows = []
    for number, paper_words, paper_authors in published:
        rows.append({"source": "Paper", "topic": number, "words": paper_words, "authors": paper_authors})
        if indices := [index_by_word[word] for word in paper_words.split(", ") if word in index_by_word]:
            topic = int(np.sqrt(counts[:, indices].toarray() / sizes).sum(axis=1).argmax())
            words, authors = fit.top_words(topic), list(fit.authors.of_topic(topic).index)
            rows.append(
                {"source": "Ours", "topic": topic, "words": ", ".join(words), "authors": ", ".join(authors)}
                | {"same_words": len(set(words) & set(paper_words.split(", ")))}
                | {"same_authors": len(set(authors) & set(paper_authors.split(", ")))}
                | {"stability": fit.stability.stability[topic]}
            )
    return pd.DataFrame(rows)


@use_figure_style
def _plot_perplexity(fits: Sequence[FitMetrics], title: str) -> Figure:
    figure = create_figure(title, 9, 3.6)
    full_run, after_warmup = figure.subplots(1, 2)
    for metrics, method in make_method_names(fits).items():
        fit, color = metrics.load(), get_method_color(method)
        lines = full_run.plot(fit.full_draw_sweeps, fit.full_trace["heldout_perplexity"].T, color=color)
        lines[0].set_label(method)
        after_warmup.plot(fit.draw_sweeps, fit.trace["heldout_perplexity"].T, color=color)
    full_run.set(title="The whole run", xlabel="Sweep", ylabel="Held-out perplexity of one draw")
    after_warmup.set(title="After warmup", xlabel="Sweep")
    for axes in (full_run, after_warmup):
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    figure.legend(loc="outside lower center", ncols=min(len(fits), 5))
    return figure


def add_perplexity_sections(
    page: MarkdownPage, fits: Sequence[FitMetrics], figure_name: str, title: str
) -> None:
    """Add a table and a figure for each held-out split."""
    caption = "A line is a chain. One draw predicts worse than the average of many, which the table scores."
    splits = [(group, group[0].heldout) for group in group_by_split(fits) if group[0].heldout]
    for number, (group, heldout) in enumerate(splits, start=1):
        suffix = f"_{number}" if number > 1 else ""
        rows = [{"method": method} | fit.scores for fit, method in make_method_names(group).items()]
        frame = pd.DataFrame([*rows, make_unigram_row(heldout)]).sort_values("pooled_perplexity")
        frame = frame[["method", *add_sd_names(["topics", "heldout_perplexity"]), "pooled_perplexity"]]
        note = (
            f"Lower is better. Every row scores the same {heldout.n_tokens:,} held-out tokens, about "
            f"{heldout.share:.0%} of each document: by one chain's draws (mean ± standard deviation over "
            "chains), and by all chains' together."
        )
        page.add_heading("Held-out perplexity" + (f": {group[0].corpus_name}" if suffix else ""))
        page.add_table(Table(f"perplexity{suffix}", "Perplexity of held-out tokens", frame, note))
        page.add_figure(figure_name + suffix, _plot_perplexity(group, title), caption)


def add_convergence_section(page: MarkdownPage, fits: Sequence[FitMetrics]) -> None:
    page.add_heading("The chains")
    _common.add_convergence_tables(page, fits)
    _common.add_hyperparameter_table(page, fits, "learned")


def _format_weights(weights: pd.Series) -> str:
    return ", ".join(f"{name} {weight:.3f}" for name, weight in weights.items())
