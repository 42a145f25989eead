"""A study's results: finding their functions, writing them, and deciding whether they are up to date.

A result's outputs are known only after it has run, so its rule declares a marker file instead, whose first
line is a hash of all inputs and whose other lines are the outputs, the main page first.
"""

import pkgutil
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from topicchains.errors import InputError
from topicchains.store.atomic import write_atomically
from topicchains.store.manifest import stage_outputs
from topicchains.study.config import compute_key
from topicchains.study.notices import get_notices, read_unplanned_edits
from topicchains.study.plan import REPORT, Plan, PlannedResult, read_plan

CHAINS_TABLE, SUMMARY, TOPIC_COUNT = "chains", "summary", "topic_count"
# These read one file per configuration. Any other result, including a user's module, reads one per seed.
POOLED_RESULTS = (REPORT, SUMMARY, TOPIC_COUNT, "effects", "shakespeare", "nips", "dblp", "speakers")
SUPPLIED_ARGUMENTS = ("pooled_groups", "seed_fits")  # parameters of a result that are not YAML options
MARKER_DIRECTORY = ".study/results"


def list_result_names() -> list[str]:
    """Return the names of the shipped results."""
    modules = pkgutil.iter_modules([str(Path(__file__).parents[1] / "report" / "studies")])
    return [*(module.name for module in modules if not module.name.startswith("_")), CHAINS_TABLE]


def import_result_function(plan: Plan, name: str) -> Callable[..., Any]:
    """Return the `write` function of a shipped result, or the function that `module.function` names."""
    if "." not in name:
        module = "study.chains_table" if name == CHAINS_TABLE else f"report.studies.{name}"
        return import_module(f"topicchains.{module}").write
    sys.path += [directory for directory in plan.module_directories if directory not in sys.path]
    try:
        function = pkgutil.resolve_name(":".join(name.rsplit(".", 1)))
    except Exception as error:  # importing runs the user's code
        raise InputError(f"results.{name}: {type(error).__name__}: {error}") from None
    if not callable(function):
        raise InputError(f"results.{name} is not a function")
    return function


def list_result_inputs(plan: Plan, result: PlannedResult) -> list[str]:
    """Return the result's fits, and the members of those that are pooled."""
    members = {pool.path: plan.get_member_paths(pool) for pool in plan.pools.values()}
    return list(dict.fromkeys(each for path in result.fit_paths for each in (*members.get(path, ()), path)))


def _hash_inputs(plan: Plan, name: str, result: PlannedResult) -> str:
    """Naming a topic rewrites the fit's file, and so changes this hash."""
    stats = [(plan.directory / path).stat() for path in list_result_inputs(plan, result)]
    edits = {path: sorted(edits) for path, edits in read_unplanned_edits(plan).items()}
    notices = get_notices(plan) if name == REPORT else []
    return compute_key(result.key, [(stat.st_size, stat.st_mtime_ns) for stat in stats], notices, edits)


def _is_marker_valid(plan: Plan, name: str, result: PlannedResult, path: str) -> bool:
    if not all(map(plan.has_file, [path, *list_result_inputs(plan, result)])):
        return False
    if not result.key:  # planned by release 0.1.0, whose markers have no hash
        return True
    input_hash, *outputs = (plan.directory / path).read_text("utf-8").splitlines() or [""]
    is_complete = all(map(plan.has_file, [*outputs, *(c.fingerprint_path for c in plan.corpora.values())]))
    return is_complete and input_hash == _hash_inputs(plan, name, result)


def _list_markers(plan: Plan, name: str) -> list[str]:
    paths = (plan.directory / MARKER_DIRECTORY).glob(f"{name}-*.txt")
    return sorted(f"{MARKER_DIRECTORY}/{path.name}" for path in paths)


def choose_marker_path(plan: Plan, name: str, result: PlannedResult) -> str:
    """Return the result's valid marker or else an unused path, which makes Snakemake run its rule."""
    markers = _list_markers(plan, name)
    valid = (path for path in markers if _is_marker_valid(plan, name, result, path))
    return next(valid, f"{MARKER_DIRECTORY}/{name}-{compute_key(markers)}.txt")


def is_result_current(plan: Plan, name: str) -> bool:
    """Return whether all outputs of a result exist and reflect its fits and options."""
    return _is_marker_valid(plan, name, plan.results[name], plan.results[name].path)


def is_study_finished(plan: Plan) -> bool:
    """Return whether every fit and every result is up to date."""
    return not plan.find_missing_fits() and all(is_result_current(plan, name) for name in plan.results)


def list_main_pages(plan: Plan) -> list[Path]:
    """Return the first output of each result that has been written."""
    markers = [plan.directory / result.path for result in plan.results.values() if plan.has_file(result.path)]
    return [plan.directory / page for path in markers for page in path.read_text("utf-8").splitlines()[1:2]]


def _get_arguments(plan: Plan, name: str) -> tuple[dict[str, list[Path]], dict[str, Any]]:
    result = plan.results[name]
    options = dict(result.options)
    if name == REPORT:
        options["notices"] = get_notices(plan)
    if name == SUMMARY:
        members = {pool.path: plan.get_member_paths(pool) for pool in plan.pools.values()}
        options["seed_fits"] = {
            plan.directory / path: paths for path, paths in _resolve_paths(plan, members).items()
        }
    if result.pooled_groups:
        options["pooled_groups"] = _resolve_paths(plan, result.pooled_groups)
    return _resolve_paths(plan, result.groups), options


def _resolve_paths(plan: Plan, groups: dict[str, list[str]]) -> dict[str, list[Path]]:
    return {group: [plan.directory / path for path in paths] for group, paths in groups.items()}


def get_report_arguments(directory: Path) -> tuple[dict[str, list[Path]], dict[str, Any]]:
    """Return the groups of fit files, finished or not, and the options of the report of a study."""
    groups, options = _get_arguments(plan := read_plan(directory), REPORT)
    members = {  # stand in for a pooled fit until it exists
        directory / pool.path: [directory / path for path in plan.get_member_paths(pool)]
        for pool in plan.find_missing_pools()
    }
    return {
        group: [each for path in paths for each in members.get(path, [path])]
        for group, paths in groups.items()
    }, options


def write_result(plan: Plan, name: str) -> None:
    """Write a result's outputs and its marker. Outputs that the user edited are moved to `backups/`."""
    from topicchains.study.annotations import transfer_annotations

    transfer_annotations(plan, list_result_inputs(plan, plan.results[name]))
    input_hash = _hash_inputs(plan, name, plan.results[name])
    groups, options = _get_arguments(plan, name)
    # `topicchains report` shares the report's manifest, and its other files are not stale.
    with stage_outputs(plan.directory, name, remove_stale=name != REPORT, back_up_edits=True) as staging:
        returned = list(import_result_function(plan, name)(groups, staging.directory, **options) or [])
        files = [path for path in staging.directory.rglob("*") if path.is_file()]
        files.sort(key=lambda path: (path not in returned[:1], len(path.parts), path))
        outputs = [path.relative_to(staging.directory).as_posix() for path in files]
    previous_markers = set(_list_markers(plan, name)) - {plan.results[name].path}
    with write_atomically(plan.directory / plan.results[name].path) as temporary:
        temporary.write_text("\n".join([input_hash, *outputs, ""]), encoding="utf-8")
    for path in previous_markers:
        (plan.directory / path).unlink()
