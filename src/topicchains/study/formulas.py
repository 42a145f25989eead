"""Refusing a result's `formula` or `cluster_by` before any fit is sampled."""

from topicchains.errors import InputError
from topicchains.study.plan import REPORT, Plan

EFFECTS = "effects"


def validate_formulas(plan: Plan) -> None:
    """Check each formula's syntax, and its design on every prepared corpus that still has fits to sample."""
    for name in (EFFECTS, REPORT):
        if result := plan.results.get(name):
            formula, cluster_by = result.options.get("formula"), result.options.get("cluster_by")
            if formula is None and name == REPORT and cluster_by is None:
                continue
            if not isinstance(formula, str):
                raise InputError(
                    f'results.{name}.formula must be text such as "party + year", not {formula!r}'
                )
            paths = {path for group in result.groups for path in plan.groups[group]}
            corpus_names = {fit.corpus_name for fit in plan.find_missing_fits() if fit.path in paths}
            try:
                _validate_formula(plan, formula, cluster_by, sorted(corpus_names))
            except InputError as error:
                raise InputError(f"results.{name}: {error}") from None


def _validate_formula(plan: Plan, formula: str, cluster_by: str | None, corpus_names: list[str]) -> None:
    from topicchains.analysis.formula import parse_formula
    from topicchains.api.effects import validate_design
    from topicchains.store.corpus_file import load_corpus

    parse_formula(formula)
    for path in filter(plan.has_file, (plan.corpora[name].path for name in corpus_names)):
        validate_design(load_corpus(plan.directory / path, texts=False), formula, cluster_by)
