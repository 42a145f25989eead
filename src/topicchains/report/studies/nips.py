"""Yang and Hsu's NIPS experiment: Tables 1 and 2 beside theirs, and every model's held-out perplexity."""

from pathlib import Path

import pandas as pd

from topicchains.api.fit import Fit
from topicchains.report.studies import _authors, _common, _yang_hsu
from topicchains.report.tables import Column, Table


def write(groups: _common.FitGroups, output_directory: Path) -> list[Path]:
    """Write `summary.md` with its tables and figures."""
    title = "HDPauthor on the NIPS papers: our results beside the published ones"
    page, fits = _common.start_page(groups, output_directory / "summary.md", title)
    page.add_paragraph(
        f"The published results are from {_yang_hsu.CITATION}, on {_yang_hsu.NIPS_SIZE}.",
        f"This run has {_authors.describe_size(fits[0].load().corpus, 'papers')}.",
    )
    page.add_paragraph(_common.describe_agreement(fits))
    if metrics := _authors.find_hdp_author_fit(fits):
        fit, method = metrics.load_chain(), _authors.make_method_names(fits)[metrics]
        page.add_heading("Topics and their authors")
        split = f", fitted with {fit.heldout.share:.0%} of the tokens held out" if fit.heldout else ""
        page.add_paragraph(
            f"These are of {method}{split}. The paper does not say which mixture its tables show."
        )
        _authors.add_topic_tables(page, fit, 1, "Table 1. Leading topics", _yang_hsu.TABLE_1)
        page.add_table(_make_interests_table(fit))
    _authors.add_perplexity_sections(page, fits, "perplexity", "Perplexity by sweep on the NIPS papers")
    _authors.add_convergence_section(page, fits)
    return page.write()


def _make_interests_table(fit: Fit) -> Table:
    rows, skipped = [], _yang_hsu.GENERAL_TOPIC_COUNT
    for author, published in _yang_hsu.TABLE_2.items():
        rows += [
            {"author": author, "source": "Paper", "topic": topic.number, "words": topic.words}
            for topic in published
        ]
        if author in fit.corpus.author_names:
            shares = fit.authors.topics_of(author, len(published) + skipped)["share"]
            rows += [
                {"author": author, "source": "Ours", "topic": topic, "words": ", ".join(fit.top_words(topic))}
                | {"share": share, "stability": fit.stability.stability[topic]}
                for topic, share in shares[shares.index >= skipped].head(len(published)).items()
            ]
    note = f"The paper leaves out its {skipped} general topics, and we leave out our {skipped} largest."
    columns = {"share": Column("Share of the author", ".1%")}
    return Table("table_2", "Table 2. Two authors' main topics", pd.DataFrame(rows), note, columns)
