"""Changes to a study's output directory outside its jobs: locking, starting a run, pruning and redoing."""

import re
import shutil
from contextlib import AbstractContextManager, suppress
from itertools import count
from pathlib import Path

from topicchains.cluster import slurm
from topicchains.corpus.discovery import download_inputs
from topicchains.corpus.options import CorpusOptions
from topicchains.errors import InputError
from topicchains.progress import logger
from topicchains.store.lock import acquire_lock
from topicchains.store.manifest import BACKUP_DIRECTORY
from topicchains.store.progress import read_progress
from topicchains.study import notices
from topicchains.study.edit_history import forget_deleted_fits, read_history
from topicchains.study.naming import get_checkpoint_key
from topicchains.study.plan import Plan, read_plan, write_plan


def lock_output_directory(directory: Path) -> AbstractContextManager[None]:
    """Return the lock that allows one run at a time. It is released when its process dies."""
    # NFS keeps a dead node's locks for a minute or two, and nobody retries a batch job that gives up.
    return acquire_lock(directory / ".study/lock", str(directory), timeout=180 if slurm.is_batch_job() else 2)


def start_run(plan: Plan) -> None:
    """Download the inputs that will be read, and save the plan. The caller holds the lock."""
    for corpus in plan.corpora.values():
        if not (plan.has_file(corpus.path) and plan.has_file(corpus.fingerprint_path)):
            download_inputs(CorpusOptions.from_kwargs(**corpus.options))
    (plan.directory / "logs").mkdir(exist_ok=True)
    forget_deleted_fits(plan)
    write_plan(plan)


def read_checkpoint_sweeps(directory: Path) -> dict[int, int]:
    """Return the furthest sweep of each chain that has a readable checkpoint under `directory`."""
    sweeps: dict[int, int] = {}
    for path in directory.glob("*/chain-*.h5"):
        from topicchains.store.record import ChainLocation

        with suppress(InputError):
            chain = int(path.name.removeprefix("chain-").partition(".")[0])
            sweeps[chain] = max(sweeps.get(chain, 0), ChainLocation(path).read().sweeps)
    return sweeps


def _list_checkpoint_directories(directory: Path) -> dict[Path, str]:
    """Return each checkpoint directory with its checkpoint key."""
    matches = {
        path: re.fullmatch(r"(.+-seed\d+-[0-9a-f]{10})(-\d+)?", path.name)
        for path in directory.glob("checkpoints/*")
    }
    return {path: match[1] for path, match in matches.items() if match}


def _has_unfinished_chains(checkpoint_directory: Path, fit_paths: list[Path]) -> bool:
    """Return whether any checkpoint has sweeps that none of the fits contains."""
    from topicchains.store.fit_file import read_fit_metadata

    fits = list(map(read_fit_metadata, fit_paths))
    return read_progress(checkpoint_directory) is not None or not all(
        any(fit.chains > chain and fit.sweeps >= sweeps for fit in fits)
        for chain, sweeps in read_checkpoint_sweeps(checkpoint_directory).items()
    )


def prune_outputs(directory: Path, *, force: bool = False) -> int:
    """Delete the fits, checkpoints and corpora that only earlier settings use, and return the fit count.

    Without `force`, fits with names or merges and unfinished checkpoints are kept, with their corpora.
    """
    read_plan(directory)  # fails before the lock creates a directory
    with lock_output_directory(directory):
        plan = read_plan(directory)
        keys, fits = set(map(get_checkpoint_key, plan.fits)), notices.find_unplanned_fits(plan)
        checkpoints = {
            path: key for path, key in _list_checkpoint_directories(directory).items() if key not in keys
        }
        # A fit whose names were all removed is kept too, or an older fit's names could return.
        edited = {
            *notices.read_unplanned_edits(plan),
            *(path for path, fit in read_history(plan).items() if fit.seen),
        }
        edited_paths = {directory / path for path in edited if not force}
        kept = {path: "it has topic names or merges" for path in fits if path in edited_paths}
        for path, key in checkpoints.items():
            if not force and _has_unfinished_chains(path, list(directory.glob(f"fits/{key}-*.h5"))):
                kept[path] = "its fit is unfinished"
        for path, reason in kept.items():
            logger.info(f"Kept {path}: {reason}. --force deletes it.")
        kept_corpus_names = {path.name.partition("-")[0] for path in kept}
        planned_corpora = {directory / corpus.path for corpus in plan.corpora.values()}
        for path in set(directory.glob(f"corpora/*-{'[0-9a-f]' * 10}.h5")) - planned_corpora:
            if path.name.partition("-")[0] not in kept_corpus_names:
                path.unlink()
        for path in {*fits, *checkpoints} - kept.keys():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    return len(set(fits) - kept.keys())


def _find_dependent_pools(plan: Plan, fit_names: set[str], corpus_names: set[str]) -> list[Path]:
    """Return the pooled fits that contain one of these fits, or that are of one of these corpora."""
    names = {pool.name for pool in plan.pools.values() if fit_names.intersection(pool.fit_names)}
    paths = sorted(plan.directory.glob("pooled/*.h5"))
    return [path for path in paths if path.stem in names or path.name.partition("-")[0] in corpus_names]


def set_aside_outdated_fits(plan: Plan) -> None:
    """Move outdated fits, corpora and checkpoints to `backups/`, so that the next run recomputes them."""
    from topicchains.store.corpus_file import load_corpus
    from topicchains.study.corpora import prepare_corpora

    with lock_output_directory(plan.directory):
        start_run(plan)
        prepare_corpora(plan)
        changed_corpora = {
            name
            for name, fingerprint in notices.read_current_fingerprints(plan).items()
            if load_corpus(plan.directory / plan.corpora[name].path, texts=False).fingerprint != fingerprint
        }
        names = {name for names in notices.find_outdated_fits(plan).values() for name in names}
        fits = [fit for fit in plan.fits.values() if fit.name in names or fit.corpus_name in changed_corpora]
        keys = {get_checkpoint_key(fit.name) for fit in fits}
        # Fits move last: if this is interrupted, they are still reported as outdated.
        paths = [path for path, key in _list_checkpoint_directories(plan.directory).items() if key in keys]
        paths += [plan.directory / plan.corpora[name].path for name in changed_corpora]
        paths += _find_dependent_pools(plan, {fit.name for fit in fits}, changed_corpora)
        paths += [plan.directory / fit.path for fit in fits if plan.has_file(fit.path)]
        backup = next(name for n in count(1) if not plan.has_file(name := f"{BACKUP_DIRECTORY}/outdated-{n}"))
        for path in paths:
            (target := plan.directory / backup / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
        logger.info(
            f"Outdated fits, with their topic names, are now in {plan.directory / backup}"
            if paths
            else "No fit is outdated."
        )
