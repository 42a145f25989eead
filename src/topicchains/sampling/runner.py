"""The one entry point for fitting, which `tc.fit` and `topicchains fit` both call."""

import math
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from topicchains.cluster.mpi import get_mpi_communicator
from topicchains.errors import InputError
from topicchains.models.passages import choose_default_model
from topicchains.models.specs import Model
from topicchains.sampling.contents import (
    apply_text_choice,
    assemble_contents,
    is_fit_up_to_date,
    prepare_inputs,
)
from topicchains.sampling.executors.base import Executor
from topicchains.sampling.executors.mpi import MPIExecutor
from topicchains.sampling.executors.processes import ProcessExecutor
from topicchains.sampling.job import SamplingJob
from topicchains.sampling.memory import check_pooling_memory, get_max_concurrent_chains
from topicchains.sampling.monitor import Monitor
from topicchains.sampling.overwrite import describe_identity_difference, load_edited_fit, load_resumable_fit
from topicchains.sampling.request import FitRequest
from topicchains.sampling.resume import SavedChains, find_checkpoints
from topicchains.sampling.rounds import run_rounds
from topicchains.sampling.signals import SamplingInterrupted
from topicchains.store.atomic import convert_write_errors, remove_temporary_files
from topicchains.store.fit_file import FitFile, acquire_fit_lock, write_fit
from topicchains.store.lock import acquire_lock
from topicchains.store.progress import get_default_checkpoint_directory


def run_fit(
    get_request: Callable[[], FitRequest],
    *,
    mpi: bool = True,
    ranks: int | None = None,
    collective: bool = False,
) -> FitFile | None:
    """Start, resume or extend a fit, on MPI ranks if a launcher started several and otherwise on processes.

    Parameters
    ----------
    get_request : callable
        Returns the request. Under MPI only rank 0 calls it, unless `collective`, so that the input is read
        once and an error is printed once.
    mpi : bool
        If false, ignore the launcher.
    ranks : int, optional
        The required number of MPI ranks.
    collective : bool
        Whether every rank makes the same request and receives the result.

    Returns
    -------
    FitFile or None
        None on ranks other than 0, unless `collective`.

    Raises
    ------
    SamplingInterrupted
        After SIGINT or SIGTERM, once the chains are checkpointed.
    """
    communicator = get_mpi_communicator(ranks) if mpi else None
    if not communicator:
        return _run_request(get_request(), None)
    executor = MPIExecutor(communicator)
    if collective:
        request = get_request()
        identity = (request.corpus.fingerprint, request.model, request.options, request.output_path)
        if not executor.is_equal_on_all_ranks((*identity, request.texts, request.keep_columns)):
            raise InputError("MPI ranks called fit with different arguments; for a fit each, pass mpi=False")
    if not executor.is_root:
        return executor.run_worker()
    with executor.coordinate_workers():
        file = _run_request(get_request(), executor)
        if collective:
            executor.set_worker_result(file)
        return file


def _run_request(request: FitRequest, mpi_executor: MPIExecutor | None) -> FitFile:
    if request.keep_columns and request.texts:
        raise InputError("--keep-column (keep_columns) applies only with --no-text (texts=False)")
    request.model.validate_corpus(request.corpus)
    if request.is_model_default:
        request = replace(request, model=_choose_model(request))
    max_workers = get_max_concurrent_chains(request.model, request.corpus)
    check_pooling_memory(request.model, request.corpus, request.options.chains)
    executor = mpi_executor or ProcessExecutor(min(request.options.cores or max_workers, max_workers))
    with ExitStack() as stack:
        if path := request.output_path:
            stack.enter_context(acquire_fit_lock(path))
            if directory := request.checkpoint_directory:
                stack.enter_context(acquire_lock(directory / "lock", str(directory)))
            remove_temporary_files(path.resolve().parent, path.resolve().name)
        else:
            # Ranks on other nodes cannot see this node's temporary directory.
            parent = Path.cwd() if mpi_executor else None
            temporary = tempfile.TemporaryDirectory(prefix="topicchains-", dir=parent)
            path = Path(stack.enter_context(temporary)) / "fit.h5"
        return _fit_to_path(request, path, executor)


def _choose_model(request: FitRequest) -> Model:
    """Return the recommended model, unless the output holds chains of the model as it was requested."""
    model, path = choose_default_model(request.corpus, request.model), request.output_path
    if model == request.model:
        return model
    if path:
        metadata = prepare_inputs(request, path)[0]
        with suppress(InputError):
            if not describe_identity_difference(FitFile(path).resolve_metadata(), metadata, ["seed"]):
                return request.model
        parent = request.checkpoint_directory or get_default_checkpoint_directory(path)
        if any(find_checkpoints(parent, metadata, None, durable=True).directory.glob("chain-*.h5")):
            return request.model
    Monitor(Path(), request.progress).log(
        f"the documents are long, so the model is --model {model.name} --passage-tokens "
        f"{model.passage_length}; results still have one row per document"
    )
    return model


def _fit_to_path(request: FitRequest, path: Path, executor: Executor) -> FitFile:
    """Bring the fit at `path` up to date with `request`. The caller holds the locks."""
    options, is_durable = request.options, request.output_path is not None
    directory = request.checkpoint_directory or get_default_checkpoint_directory(path)
    monitor = Monitor(directory, request.progress)
    metadata, corpus, predictor = prepare_inputs(request, path)
    existing = load_resumable_fit(path, metadata, request.force)
    replaced = None if existing else load_edited_fit(path)
    metadata = apply_text_choice(metadata, request, existing, monitor)
    checkpoints = find_checkpoints(
        directory, metadata, existing.metadata if existing else None, durable=is_durable
    )
    saved = SavedChains(existing.list_chain_locations(corpus) if existing else [], checkpoints, monitor.log)
    schedules = options.get_schedules()
    if options.until_converged:
        furthest_sweep = min(saved.find_furthest_sweep(options.chains), schedules[-1].sweeps)
        schedules = [schedule for schedule in schedules if schedule.sweeps >= furthest_sweep]
    if not request.force:
        saved.check_checkpoints_usable(schedules[0])
    interval = options.checkpoint_seconds if is_durable else math.inf
    job = SamplingJob(corpus, request.model, options.seed, schedules[0], predictor, checkpoints, interval)

    with _use_checkpoint_directory(request, checkpoints.directory, monitor):
        chains = run_rounds(job, schedules, options, saved, executor, monitor)
        contents = assemble_contents(metadata, job, predictor, chains, existing, replaced, monitor)
        is_up_to_date = existing and not chains.is_resampled and is_fit_up_to_date(existing, contents)
        if is_up_to_date:
            monitor.log(f"{path} already holds this fit")
        else:
            write_fit(path, contents, chains.locations, durable=is_durable)
            if not chains.is_resampled:
                monitor.log(f"updated the stored texts and metadata in {path}; the draws are unchanged")
    checkpoints.remove(options.chains, keep_latest=request.checkpoint_directory is not None)
    if not request.checkpoint_directory:
        with suppress(OSError):  # it may hold other chains or quarantined checkpoints
            directory.rmdir()
    return FitFile(path)


@contextmanager
def _use_checkpoint_directory(request: FitRequest, directory: Path, monitor: Monitor) -> Iterator[None]:
    """Create the chains' `directory`, maintain the progress file, and explain an interruption."""
    parent = directory.parent
    with convert_write_errors(parent):
        directory.mkdir(parents=True, exist_ok=True)
        remove_temporary_files(parent)
        remove_temporary_files(directory)
        if not any(directory.iterdir()) and any(parent.glob("*/chain-*.h5")):
            monitor.log(f"{parent} holds checkpoints of other tokens or settings; they are kept but not used")
    try:
        with monitor.maintain_progress_file():
            yield
    except SamplingInterrupted as interrupt:
        if request.output_path:
            monitor.log(f"{interrupt}; the chains are saved in {parent}, and the same command resumes them")
        raise
