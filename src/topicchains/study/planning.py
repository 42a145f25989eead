"""From a study's YAML to its plan. Planning reads the input and the output directory, and writes nothing."""

import re
from dataclasses import asdict, replace
from inspect import getmodule, signature
from itertools import count
from pathlib import Path
from typing import Any

from topicchains import __version__
from topicchains.corpus.discovery import list_input_files, resolve_relative_paths
from topicchains.corpus.options import CorpusOptions
from topicchains.corpus.outputs import STUDY_OUTPUT_NAMES
from topicchains.errors import InputError
from topicchains.study import naming
from topicchains.study.config import Cluster, CorpusExtras, Study, as_list, check_keys, compute_key
from topicchains.study.formulas import validate_formulas
from topicchains.study.grid import GridPoint, expand_grid
from topicchains.study.output_directory import read_checkpoint_sweeps
from topicchains.study.plan import (
    PLAN_PATH,
    REPORT,
    Plan,
    PlannedCorpus,
    PlannedFit,
    PlannedResult,
    get_log_path,
    read_plan,
)
from topicchains.study.pooling import plan_pools
from topicchains.study.resources import estimate_cost, estimate_token_count
from topicchains.study.results import (
    CHAINS_TABLE,
    POOLED_RESULTS,
    SUPPLIED_ARGUMENTS,
    TOPIC_COUNT,
    choose_marker_path,
    import_result_function,
    list_result_names,
)


def make_plan(study: Study, directory: Path | None = None, *, no_text: bool | None = None) -> Plan:
    """Validate a study and name every file that it makes.

    Parameters
    ----------
    study : Study
    directory : Path, optional
        The absolute output directory; by default the study's.
    no_text : bool, optional
        Whether the report leaves out the texts, whatever the YAML says; by default as in the last run.

    Returns
    -------
    Plan
    """
    directory = directory or study.output_directory
    previous = _read_previous_plan(directory, study.name)
    if study.data and all("source" in settings for settings in study.corpora.values()):
        raise InputError(f"the study {study.name} takes no data: each of its corpora names its source")
    points = {
        group: [point for block in blocks for point in expand_grid(study, group, block)]
        for group, blocks in study.fits.items()
    }
    corpora, aliases = {}, dict(previous.corpus_aliases)
    for point in (point for group in points.values() for point in group):
        if point.corpus_name not in corpora:
            corpora[point.corpus_name] = _plan_corpus(study, point, previous, aliases)
    fits: dict[str, PlannedFit] = {}
    groups, requests = {}, {}
    for group, members in points.items():
        planned = [_plan_fit(point, corpora[point.corpus_name]) for point in members]
        groups[group] = list(dict.fromkeys(fits.setdefault(fit.name, fit).path for fit in planned))
        topic_counts = (point.values.get("consensus_topics") for point in members)
        requests[group] = list(zip(planned, topic_counts, strict=True))
    plan = replace(
        previous,
        corpora=corpora,
        fits=fits,
        groups=groups,
        cluster=Cluster.from_site(study.cluster, study.folder),
        module_directories=[str(study.yaml_directory), str(study.folder)],
        no_text=previous.no_text if no_text is None else no_text,
        corpus_aliases=aliases,
    )
    pools, pooled_groups = plan_pools(plan, requests)
    plan = replace(plan, fits=fits | _plan_missing_fits(plan), pools=pools, pooled_groups=pooled_groups)
    requested: dict[str, dict[str, Any]] = dict(study.results)
    if _is_topic_count_varied(plan):
        requested.setdefault(TOPIC_COUNT, {})
    elif TOPIC_COUNT in requested:
        raise InputError(
            f"results.{TOPIC_COUNT} needs fits that differ in topics, as in topics: [10, 20, 40]"
        )
    requested[CHAINS_TABLE] = {}
    requested[REPORT] = {"title": study.name} | requested.pop(REPORT, {})
    if not isinstance(text := requested[REPORT].get("text", True), bool):
        raise InputError(f"results.report.text must be true or false, not {text!r}")
    plan = replace(
        plan, results=dict(_plan_result(plan, name, options) for name, options in requested.items())
    )
    validate_formulas(plan)
    return plan


def _is_topic_count_varied(plan: Plan) -> bool:
    """Return whether any two fits have the same corpus and model, except for `topics`."""
    counts: dict[str, set[int]] = {}
    for fit in plan.fits.values():
        if "topics" in fit.parameters:
            key = compute_key(
                fit.corpus_name, fit.model_name, fit.parameters | {"topics": 0}, fit.options.heldout
            )
            counts.setdefault(key, set()).add(fit.parameters["topics"])
    return any(len(values) > 1 for values in counts.values())


def _read_previous_plan(directory: Path, name: str) -> Plan:
    """Results have fixed file names, so a directory belongs to one study."""
    if not (directory / PLAN_PATH).exists():
        reserved = sorted(STUDY_OUTPUT_NAMES - {"backups", "checkpoints", "corpora", "fits", "logs"})
        if found := [entry for entry in reserved if (directory / entry).exists()]:
            raise InputError(
                f"{directory} already holds {found[0]}, which is not from a study; choose another directory"
            )
        return Plan(directory, name, {}, {}, {})
    if (plan := read_plan(directory)).name != name:
        raise InputError(
            f"{directory} holds the study {plan.name!r}; choose another directory, or set `name: {plan.name}`"
        )
    return plan


def _plan_corpus(study: Study, point: GridPoint, previous: Plan, aliases: dict[str, str]) -> PlannedCorpus:
    """Name a corpus, and add it to `aliases` if release 0.1.0 prepared it under another key."""
    name = point.corpus_name
    if not re.fullmatch(r"\w{1,60}", name, re.ASCII):
        raise InputError(f"corpus name {name!r} must be at most 60 letters a-z, digits and underscores")
    values = {"source": study.data} | point.corpus_settings
    if not values["source"] and study.data_help:
        raise InputError(
            f"the study {study.name} needs data: give --data PATH. {' '.join(study.data_help.split())}"
        )
    try:
        extras = CorpusExtras.from_mapping(
            {key: values.pop(key) for key in CorpusExtras.model_fields if key in values}
        )
        if not values["source"]:
            raise InputError("source must be given")
        typed_options = CorpusOptions.from_kwargs(**values)
        options = resolve_relative_paths(typed_options, study.folder)
        digests = {path: naming.hash_input_file(path) for path in list_input_files(options)}
    except (InputError, OSError) as error:
        raise InputError(f"corpora.{name}: {error}") from None
    sources = [str(source) for source in as_list(options.source)]
    if any(previous.directory.is_relative_to(Path(source).resolve()) for source in sources):
        raise InputError(f"{previous.directory} lies in the corpus {name}, which would then read the results")

    typed, resolved = (
        each.to_dict() | extras.model_dump(exclude_defaults=True) for each in (typed_options, options)
    )
    path = f"corpora/{name}-{naming.compute_corpus_key(resolved, digests)}.h5"
    candidates = {
        old: source for old, source in previous.legacy_corpora.items() if old.startswith(f"corpora/{name}-")
    }
    if candidates and path not in aliases and not previous.has_file(path):
        keys = set(naming.iter_legacy_corpus_keys(typed, resolved, digests, set(candidates.values()) - {""}))
        aliases[path] = next((old for old in candidates if _get_corpus_key(old) in keys), path)
    token_count = estimate_token_count(sources, sum(file.stat().st_size for file in digests))
    return PlannedCorpus(name, aliases.get(path, path), options.to_dict(), extras, token_count)


def _get_corpus_key(path: str) -> str:
    return Path(path).stem.rpartition("-")[2]


def _plan_fit(point: GridPoint, corpus: PlannedCorpus) -> PlannedFit:
    name = naming.make_fit_name(point, _get_corpus_key(corpus.path))
    key = naming.get_checkpoint_key(name)
    settings = (corpus.name, point.model.name, point.model.settings(), asdict(point.options))
    return PlannedFit(name, f"fits/{name}.h5", f"checkpoints/{key}", get_log_path(key), 0, *settings)


def _plan_missing_fits(plan: Plan) -> dict[str, PlannedFit]:
    """Give each missing fit its cost and the furthest checkpoints that it can extend without loss."""
    fits = {}
    claimed_sweeps: dict[str, int] = {}
    sweeps_by_name = {fit.name: fit.options.get_schedules()[-1].sweeps for fit in plan.find_missing_fits()}
    for name, sweeps in sorted(sweeps_by_name.items(), key=lambda item: -item[1]):
        fit, usable = plan.fits[name], {}
        for number in count(1):
            path = fit.checkpoints + (f"-{number}" if number > 1 else "")
            reached = max(read_checkpoint_sweeps(plan.directory / path).values(), default=0)
            if reached <= sweeps == claimed_sweeps.get(path, sweeps):
                usable[path] = reached
            if usable and not plan.has_file(path):
                break
        path = max(usable, key=usable.__getitem__)
        claimed_sweeps[path] = sweeps
        core_seconds = estimate_cost(plan, name).core_seconds
        fits[name] = replace(
            fit, checkpoints=path, log=get_log_path(Path(path).name), core_seconds=core_seconds
        )
    return fits


def _plan_result(plan: Plan, name: str, settings: dict[str, Any]) -> tuple[str, PlannedResult]:
    """Return a result with the name of its step, in which `module:function` becomes `module.function`."""
    if not (name in list_result_names() or re.fullmatch(r"[\w.]+:\w+", name, re.ASCII)):
        raise InputError(
            f"there is no result {name!r}; choose from {', '.join(list_result_names())}, or MODULE:FUNCTION"
        )
    options, step = dict(settings), name.replace(":", ".")
    group_names = [str(group) for group in as_list(options.pop("groups", list(plan.groups)))]
    if unknown := [group for group in group_names if group not in plan.groups]:
        raise InputError(f"results.{name}: there is no group {unknown[0]!r} under fits")
    code: Any = __version__
    groups = {
        group: (plan.pooled_groups if name in POOLED_RESULTS else plan.groups)[group] for group in group_names
    }
    pooled = {}
    if options or name not in (*POOLED_RESULTS, CHAINS_TABLE):  # report a misspelling before sampling
        function = import_result_function(plan, step)
        parameters = signature(function).parameters
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            check_keys(
                options,
                [key for key in list(parameters)[2:] if key not in SUPPLIED_ARGUMENTS],
                "results",
                name,
            )
        if "pooled_groups" in parameters:
            pooled = {group: plan.pooled_groups[group] for group in group_names}
        if ":" in name and (source_file := getattr(getmodule(function), "__file__", None)):
            code = naming.hash_input_file(Path(source_file))
    if name == REPORT and plan.no_text:
        options["text"] = False
    result = PlannedResult(
        "", groups, options, compute_key(list(groups.items()), pooled, options, code), pooled
    )
    return step, replace(result, path=choose_marker_path(plan, step, result))
