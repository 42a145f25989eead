"""Sentences and tables that present convergence diagnostics and topic stability."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from topicchains.analysis.diagnostics import MAX_RHAT, MIN_ESS, NEAR_RHAT, Convergence, Diagnosis
from topicchains.analysis.stability import MIN_TOPIC_TOKENS, REPRODUCIBLE_COSINE, TopicMatches
from topicchains.formatting import (
    TextTable,
    format_number,
    format_quantity_name,
    format_rhat,
    join_with_and,
    pluralize,
)

_HEADLINES = {
    Convergence.TOO_FEW_DRAWS: "Too few draws to judge the chains.",
    Convergence.SINGLE_CHAIN: "One chain cannot show whether another seed would agree.",
    Convergence.CONVERGED: "The chains agree.",
    Convergence.NEARLY_CONVERGED: "The chains nearly agree.",
    Convergence.DRIFTING: "The chains are still drifting.",
    Convergence.SEPARATED: "The chains are in different modes.",
}
_STOP_MESSAGES = {
    "converged": "The thresholds were met at sweep {sweeps:,}.",
    "max_sweeps": "The budget of {sweeps:,} sweeps was spent before the thresholds were met.",
    "max_seconds": "The time budget ended the run at sweep {sweeps:,}, before the thresholds were met.",
}
_QUANTITY_PHRASES = {
    "log_likelihood": "the log likelihood",
    "log_joint": "the log joint",
    "n_topics": "the number of topics",
    "n_clusters": "the number of clusters",
}
TARGET_COVERAGE = 0.9  # of the tokens in reproducible topics, for no more sampling to be advised
_RECORD_FIELDS = ("mean", "sd", "mcse", "rhat", "ess_bulk", "ess_tail")


class Verdict(NamedTuple):
    """A conclusion about a fit. `str` joins the headline and the detail.

    Attributes
    ----------
    passed : bool
        Whether the fit meets the criterion.
    headline : str
        One short sentence.
    detail : str
        The supporting values and the next step.
    """

    passed: bool
    headline: str
    detail: str

    def __str__(self) -> str:
        return f"{self.headline} {self.detail}"


class TopicStability(TopicMatches):
    """`TopicMatches` with its conclusion in words."""

    @property
    def verdict(self) -> Verdict:
        """Whether any topic is large and stable, and how much of the text such topics hold."""
        count = len(self.leading)
        subject = f"{count:,} of {pluralize(len(self.sizes), 'topic')} {'is' if count == 1 else 'are'}"
        if self.n_chains == 1:
            return Verdict(False, f"{subject} large.", "One chain cannot show which are stable.")
        if not count:
            detail = f"{self.describe()} Read them as suggestions."
            return Verdict(False, "No topic is large and stable.", detail)
        detail = (
            f"Every chain finds them, and they hold {self.coverage:.0%} of the text. Read these first; "
            "the others are small or depend on the random start."
        )
        return Verdict(True, f"{subject} large and stable.", detail)

    def describe(self) -> str:
        """Return two sentences: how many topics are large, and how many of those every chain finds."""
        prefix = f"Large topics: {self.large.sum():,} of {len(self.sizes):,}"
        coverage = f"with {self.coverage:.0%} of the text"
        if self.n_chains == 1:
            return f"{prefix}, {coverage}. One chain cannot show which are stable."
        if not self.large.any():
            return f"{prefix}. None holds {MIN_TOPIC_TOKENS} tokens."
        if not len(self.leading):
            return f"{prefix}. None of them comes back in every chain."
        return f"{prefix}. Every chain finds {len(self.leading):,} of them, {coverage}."


@dataclass(frozen=True)
class ConsensusStability(TopicStability):
    """`TopicStability` of consensus topics, each of which is compared with its counts in each chain alone.

    A topic is `stable` if it is reproducible, and its partner is the chain's topic with most of its tokens.
    """

    reproducibility: np.ndarray
    has_structure: bool

    @property
    def stability(self) -> np.ndarray:
        """Mean similarity over the chains, shape (n_topics,); NaN with one chain."""
        return self.similarity.mean(axis=0) if self.n_chains > 1 else super().stability

    @property
    def stable(self) -> np.ndarray:
        """Whether a topic's reproducibility is at least 0.9, shape (n_topics,)."""
        return self.reproducibility >= REPRODUCIBLE_COSINE

    @property
    def verdict(self) -> Verdict:
        """How much of the text lies in reproducible topics."""
        if self.n_chains == 1:
            detail = f"Its draws give {pluralize(len(self.sizes), 'topic')}."
            return Verdict(False, "One chain cannot show which topics are reproducible.", detail)
        if not self.has_structure:
            detail = "Words occur together no more than they would in shuffled text."
            return Verdict(False, "No topic is reproducible.", detail)
        coverage, count = self.shares[self.stable].sum(), int(self.stable.sum())
        percent = int(100 * coverage + 1e-6)  # rounded down, so that 100% means all
        detail = (
            f"A fit with new seeds is expected to find {count:,} of the "
            f"{pluralize(len(self.sizes), 'topic')} again, with a cosine of at least {REPRODUCIBLE_COSINE}."
        )
        return Verdict(
            bool(coverage >= TARGET_COVERAGE), f"{percent}% of the text is in reproducible topics.", detail
        )

    def describe(self) -> str:
        """Return `verdict` as two sentences."""
        return str(self.verdict)


def describe_next_step(
    stability: TopicStability, diagnosis: Diagnosis, sweeps: int, is_pooled: bool = False
) -> str:
    """Return one sentence with the action that would most improve, or use, the fit."""
    if not isinstance(stability, ConsensusStability):
        return "Next: for topics pooled over all chains, run `topicchains pool` on the fit."
    if stability.n_chains == 1:
        return "Next: fit again with --chains 4."
    if not stability.has_structure:
        return "Next: check the input with `topicchains corpus`; topics need more, or longer, documents."
    if stability.verdict.passed:
        return "Next: read the topics with `topicchains report`, and name them with `topicchains name`."
    if diagnosis.status in (Convergence.DRIFTING, Convergence.TOO_FEW_DRAWS):
        target = "each seed's fit" if is_pooled else "the fit"
        return f"Next: extend {target} with --sweeps {2 * sweeps}{', and pool them again' * is_pooled}."
    if is_pooled:
        return "Next: fit more seeds, and pool them with this fit."
    return f"Next: pool more chains, with --chains {2 * stability.n_chains} or with other seeds' fits."


def describe_convergence(diagnosis: Diagnosis, stop_reason: str | None = None, sweeps: int = 0) -> Verdict:
    """Put a diagnosis into words.

    Parameters
    ----------
    diagnosis : Diagnosis
    stop_reason : {"converged", "max_sweeps", "max_seconds"}, optional
        Why an `until_converged` run ended.
    sweeps : int, optional
        The sweep at which it ended.

    Returns
    -------
    Verdict
    """
    detail = _format_convergence_detail(diagnosis)
    if stop_reason:
        detail += " " + _STOP_MESSAGES[stop_reason].format(sweeps=sweeps)
    return Verdict(diagnosis.converged, _HEADLINES[diagnosis.status], detail)


def make_diagnostics_records(diagnosis: Diagnosis) -> list[dict[str, Any]]:
    """Return one dict per traced quantity: quantity, mean, sd, mcse, rhat, ess_bulk and ess_tail."""
    return [
        {"quantity": name} | {field: getattr(statistics, field) for field in _RECORD_FIELDS}
        for name, statistics in diagnosis.quantities.items()
    ]


def make_diagnostics_table(diagnosis: Diagnosis) -> TextTable:
    """Format one row per traced quantity for display. An undefined value is a dash."""
    rows = [["quantity", "mean", "sd", "chain means", "MCSE", "R-hat", "ESS"]]
    for name, each in diagnosis.quantities.items():
        chain_means = f"{format_number(each.min_chain_mean)} to {format_number(each.max_chain_mean)}"
        cells = [format_number(each.mean), format_number(each.sd), chain_means, format_number(each.mcse)]
        cells += [format_rhat(each.rhat), f"{each.ess:,.0f}"]
        rows.append([format_quantity_name(name), *("-" if cell == "nan" else cell for cell in cells)])
    return TextTable(rows)


def _format_convergence_detail(diagnosis: Diagnosis) -> str:
    status, rhats, worst_name = diagnosis.status, diagnosis.rhats, diagnosis.worst_quantity
    if status is Convergence.TOO_FEW_DRAWS:
        return f"There are {diagnosis.n_draws} per chain after warmup: run more sweeps."
    if status is Convergence.SINGLE_CHAIN:
        drifting = [name for name, rhat in rhats.items() if rhat > NEAR_RHAT]
        drift = f" This one is still drifting in {_join_quantities(drifting)}." if drifting else ""
        return f"Run four.{drift}"
    if worst_name is None:
        return "No traced quantity changes."
    values = f"R-hat is at most {diagnosis.max_rhat:.3f} and ESS at least {diagnosis.min_ess:,.0f}"
    if status is Convergence.CONVERGED:
        return f"{values}."
    if status is Convergence.NEARLY_CONVERGED:
        return f"{values}; the thresholds are {MAX_RHAT} and {MIN_ESS}. Run more sweeps."
    if status is Convergence.DRIFTING:
        worst_name = max(diagnosis.drifting_quantities, key=rhats.__getitem__)
    worst = diagnosis.quantities[worst_name]
    rhat = f"R-hat reaches {format_rhat(worst.rhat)}, against a threshold of {MAX_RHAT}"
    if status is Convergence.DRIFTING:
        return (
            f"They share a trend in {_join_quantities(diagnosis.drifting_quantities)} ({rhat}). "
            "Run more sweeps before you report these quantities."
        )
    means = f"{format_number(worst.min_chain_mean)} to {format_number(worst.max_chain_mean)}"
    return (
        f"Their means of {_join_quantities([worst_name])} run from {means} ({rhat}). That is normal for "
        "topic models, and more sweeps seldom change it: pool more chains, and report ranges over chains."
    )


def _join_quantities(names: Iterable[str]) -> str:
    return join_with_and(_QUANTITY_PHRASES.get(name) or format_quantity_name(name) for name in names)
