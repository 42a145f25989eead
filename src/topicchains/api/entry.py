"""`tc.fit`."""

import signal
from collections.abc import Iterable
from pathlib import Path

from topicchains.api.fit import Fit
from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError
from topicchains.models.specs import HDP, Model
from topicchains.sampling.options import SAMPLING_OPTION_NAMES, SamplingOptions
from topicchains.sampling.request import FitRequest
from topicchains.sampling.runner import run_fit
from topicchains.sampling.signals import SamplingInterrupted
from topicchains.store.fit_file import FitFile


def fit(
    corpus: Corpus,
    model: Model | None = None,
    *,
    chains: int = SamplingOptions.chains,
    sweeps: int = SamplingOptions.sweeps,
    warmup: int | None = None,
    thin: int | None = None,
    seed: int = SamplingOptions.seed,
    heldout: float = SamplingOptions.heldout,
    heldout_seed: int = SamplingOptions.heldout_seed,
    until_converged: bool = False,
    max_sweeps: int | None = None,
    max_seconds: float | None = None,
    cores: int | None = None,
    out: str | Path | None = None,
    force: bool = False,
    checkpoint_seconds: float = SamplingOptions.checkpoint_seconds,
    texts: bool = True,
    keep_columns: str | Iterable[str] = (),
    mpi: bool = True,
    progress: bool = True,
) -> Fit:
    """Sample the posterior of a topic model by Markov chain Monte Carlo.

    Parameters
    ----------
    corpus : Corpus
        The documents.
    model : Model, optional
        The model and its hyperparameters, such as `LDA(topics=20)`. The default is `HDP()`, or
        `HDP(passage_tokens=100)` if most of the text is in documents of over 500 tokens.
    chains : int, default 4
        Independent Markov chains.
    sweeps : int, default 1000
        Sweeps per chain, warmup included.
    warmup : int, optional
        Burn-in sweeps, which summaries omit. The default is half of `sweeps`.
    thin : int, optional
        Sweeps between draws. The default is 10, or 1 if 10 would leave no draw after warmup.
    seed : int, default 1
        Chain `n` uses `SeedSequence([seed, n])`.
    heldout : float, default 0
        Share of each document's tokens, at most 0.9, to hold out and score.
    heldout_seed : int, default 0
        Selects the held-out tokens.
    until_converged : bool, default False
        Double the sweeps until the chains agree, within `max_sweeps` and `max_seconds`.
    max_sweeps : int, optional
        The limit of `until_converged`. The default is 16 times `sweeps`.
    max_seconds : float, optional
        With `until_converged`, start no doubling that would end later than this.
    cores : int, optional
        Chains that run at once without MPI. The default is every available core.
    out : str or Path, optional
        The fit file. With it the chains are checkpointed, and calling again resumes or extends them.
    force : bool, default False
        Allow the loss of a different fit at `out`, or of checkpoints.
    checkpoint_seconds : float, default 120
        Seconds between a chain's checkpoints.
    texts : bool, default True
        If false, store no texts, word order or free-text columns, as `--no-text` does.
    keep_columns : str or iterable of str, optional
        With `texts=False`, metadata columns to keep; also "id", "label" and "authors".
    mpi : bool, default True
        Under an MPI launcher, every rank makes the same call and gets the same fit. If false, each process
        runs its own fit.
    progress : bool, default True
        Show progress and status messages.

    Returns
    -------
    Fit

    Raises
    ------
    InputError
        If an argument is invalid, a chain cannot fit in memory, or data would be lost without `force`.
    """
    arguments = locals()
    options = SamplingOptions(**{name: arguments[name] for name in SAMPLING_OPTION_NAMES})
    model, is_default = (HDP(), True) if model is None else (model, False)
    if not isinstance(corpus, Corpus):
        raise InputError(
            "fit takes a Corpus: make one with tc.Corpus.read(...) or tc.Corpus.from_tokens(...)"
        )
    if not isinstance(model, Model):
        raise InputError(f"model must be one such as tc.HDP() or tc.LDA(topics=20), not {model!r}")
    output_path = None if out is None else Path(out).expanduser()
    columns = (keep_columns,) if isinstance(keep_columns, str) else tuple(keep_columns)
    request = FitRequest(
        corpus, model, options, output_path, force, texts, columns, progress, is_model_default=is_default
    )
    try:
        file = run_fit(lambda: request, mpi=mpi, collective=True)
    except SamplingInterrupted as interrupt:
        is_ctrl_c = interrupt.signal_number == signal.SIGINT
        raise (KeyboardInterrupt() if is_ctrl_c else SystemExit(interrupt.exit_status)) from None
    assert file is not None
    return make_fit(file, corpus)


def make_fit(file: FitFile, corpus: Corpus) -> Fit:
    """Return the `Fit` of a new `file`, reusing the input `corpus` if the file stores it unchanged."""
    return Fit(file, corpus=None if file.metadata.heldout or file.metadata.redacted else corpus)
