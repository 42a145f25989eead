"""Pooling each configuration's fits over its seeds: the planning, and the job that makes a pooled fit."""

import re
from collections.abc import Iterable

from topicchains.study.config import compute_key
from topicchains.study.plan import Plan, PlannedFit, PlannedPool

TopicRequest = int | str | None  # a block's `consensus_topics`: a number, "auto", or not given


def plan_pools(
    plan: Plan, requests: dict[str, list[tuple[PlannedFit, TopicRequest]]]
) -> tuple[dict[str, PlannedPool], dict[str, list[str]]]:
    """Return the pooled fits by name, and the files that stand for each group's configurations.

    Parameters
    ----------
    plan : Plan
        With its fits.
    requests : dict
        Each group's fits, with the number of consensus topics that their block requests.
    """
    configurations: dict[tuple[str, int | None], dict[str, PlannedFit]] = {}
    for fit, request in (pair for pairs in requests.values() for pair in pairs):
        configurations.setdefault((_get_configuration_key(fit), _get_count(request)), {})[fit.name] = fit
    explicit = {
        (fit.name, _get_count(request)) for pairs in requests.values() for fit, request in pairs if request
    }
    pools: dict[str, PlannedPool] = {}
    paths: dict[tuple[str, int | None], str] = {}
    for (_, count), members in configurations.items():
        fits = sorted(members.values(), key=lambda fit: fit.options.seed)
        is_explicit = any((fit.name, count) in explicit for fit in fits)
        is_needed = count is not None or len(fits) > 1
        # Pooling renumbers the topics of a fit of release 0.1.0, so it takes an explicit request.
        if (is_needed or is_explicit) and any(lacks_consensus_topics(plan, fit.path) for fit in fits):
            is_needed = is_explicit
        if is_needed:
            pool = _plan_pool(fits, count)
            pools[pool.name] = pool
            paths |= {(fit.name, count): pool.path for fit in fits}
    groups = {
        group: _deduplicate(paths.get((fit.name, _get_count(request)), fit.path) for fit, request in pairs)
        for group, pairs in requests.items()
    }
    return pools, groups


def _deduplicate(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(paths))


def _get_count(request: TopicRequest) -> int | None:
    return request if isinstance(request, int) else None


def _get_configuration_key(fit: PlannedFit) -> str:
    """Equal for fits that differ only in seed. Under `until_converged`, seeds stop at different sweeps."""
    options, schedule = fit.options, fit.options.get_schedules()[0]
    if options.until_converged:
        return fit.name
    split = (options.heldout, options.heldout_seed) if options.heldout else None
    return compute_key(fit.corpus_name, fit.model_name, fit.parameters, repr(schedule), split)


def _plan_pool(fits: list[PlannedFit], topic_count: int | None) -> PlannedPool:
    fits = list({fit.options.seed: fit for fit in fits}.values())  # equal seeds have equal chains
    prefix, length = re.split(r"-seed\d+-[0-9a-f]{10}-", fits[0].name)
    names = [fit.name for fit in fits]
    name = f"{prefix}-pool{len(fits)}-{compute_key(names, topic_count)}-{length}"
    return PlannedPool(name, f"pooled/{name}.h5", names, topic_count)


def lacks_consensus_topics(plan: Plan, path: str) -> bool:
    """Return whether the fit at `path` is a finished fit of release 0.1.0, which shows one chain's topics."""
    if not (plan.legacy_corpora and plan.has_file(path)):
        return False
    from topicchains.store.fit_file import FitFile

    return FitFile(plan.directory / path).edits is None


def write_pooled_fit(plan: Plan, name: str) -> None:
    """Pool a configuration's fits, without their names or merges, which `transfer_annotations` adds."""
    from topicchains.api.pooling import pool_fits
    from topicchains.study.annotations import load_fit_with

    pool = plan.pools[name]
    members = [load_fit_with(plan.directory / path) for path in plan.get_member_paths(pool)]
    path = plan.directory / pool.path
    path.parent.mkdir(exist_ok=True)
    pool_fits(members, pool.topic_count).save(path)
