"""Yang and Hsu's DBLP experiment: Figure 2, Table 3, and retrieval (Figure 3)."""

from pathlib import Path

from topicchains.report.studies import _authors, _common, _retrieval, _yang_hsu


def write(groups: _common.FitGroups, output_directory: Path) -> list[Path]:
    """Write `summary.md` with its tables and figures."""
    title = "HDPauthor on abstracts: topics and retrieval"
    page, fits = _common.start_page(groups, output_directory / "summary.md", title)
    page.add_paragraph(
        f"The experiment is from {_yang_hsu.CITATION}, who took {_yang_hsu.DBLP_SIZE} from DBLP.",
        f"This run fits {_authors.describe_size(fits[0].load().corpus, 'abstracts')}.",
        "They are a stand-in, not DBLP: no figure here repeats or tests one of the paper's."
        * page.is_stand_in,
    )
    page.add_paragraph(_common.describe_agreement(fits))
    _retrieval.add_retrieval_section(page, [fit for fit in fits if not fit.heldout])
    if metrics := _authors.find_hdp_author_fit(fits):
        title = f"Table 3. Leading topics of {_authors.make_method_names([metrics])[metrics]}"
        page.add_heading("Topics and their authors")
        _authors.add_topic_tables(page, metrics.load_chain(), 3, title, _yang_hsu.TABLE_3)
    _authors.add_perplexity_sections(page, fits, "figure_2", "Figure 2. Perplexity by sweep")
    _authors.add_convergence_section(page, fits)
    return page.write()
