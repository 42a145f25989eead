"""`topicchains fit`."""

import atexit
import gc
import os
from collections.abc import Callable
from dataclasses import fields
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from topicchains.cli._sections import Decorator, SectionedCommand, section_option
from topicchains.cli.inputs import input_options
from topicchains.corpus.options import CorpusOptions
from topicchains.errors import InputError
from topicchains.models.specs import HDP, MODELS, make_model
from topicchains.sampling.options import SAMPLING_OPTION_NAMES, SamplingOptions

if TYPE_CHECKING:
    from topicchains.sampling.request import FitRequest

COMMON, MODEL, SAMPLING = "Common options", "Model parameters", "Sampling and convergence"
OUTPUT, PARALLELISM = "Output and checkpoints", "Cores and MPI"
# A generated flag that is not listed here is under MODEL or SAMPLING.
SECTION_BY_NAME = dict.fromkeys(("topics", "chains", "sweeps", "seed"), COMMON) | {
    "checkpoint_seconds": OUTPUT,
    "cores": PARALLELISM,
}
MODEL_PARAMETERS = {field.name: field for model in MODELS.values() for field in fields(model)}


def _make_model_flag(name: str) -> Decorator:
    field_by_model = {
        model.name: field for model in MODELS.values() for field in fields(model) if field.name == name
    }
    metadata = field_by_model.get(HDP.name, MODEL_PARAMETERS[name]).metadata
    is_integer = "range" in metadata
    model_names = "" if len(field_by_model) == len(MODELS) else f"{', '.join(field_by_model)}; "
    defaults = " or ".join(dict.fromkeys(str(field.default or "chosen") for field in field_by_model.values()))
    suffix = f"  [{model_names}default: {defaults if is_integer else 'learned'}]"
    return section_option(
        SECTION_BY_NAME.get(name, MODEL),
        f"--{name.replace('_', '-')}",
        type=int if is_integer else str,
        metavar="N" if is_integer else "VALUE",
        help=metadata["help"] + suffix * (not metadata.get("optional")),
    )


def _add_generated_flags(*sections: str) -> Decorator:
    """Return a decorator that adds the model's and the sampler's flags that belong to `sections`."""
    flags = [_make_model_flag(n) for n in MODEL_PARAMETERS if SECTION_BY_NAME.get(n, MODEL) in sections]
    for option in fields(SamplingOptions):
        kind, section = option.metadata["kind"], SECTION_BY_NAME.get(option.name, SAMPLING)
        form = {"is_flag": True} if kind is bool else {"type": kind, "metavar": "N" if kind is int else "X"}
        if section in sections:
            flag = partial(section_option, section, f"--{option.name.replace('_', '-')}", **form)
            flags.append(flag(default=option.default, show_default=True, help=option.metadata["help"]))

    def add_flags(command: Callable[..., Any]) -> Callable[..., Any]:
        for add_flag in reversed(flags):
            add_flag(command)
        return command

    return add_flags


@click.command(cls=SectionedCommand)
@section_option(
    COMMON,
    "-o",
    "--out",
    type=Path,
    metavar="FILE",
    default="fit.h5",
    show_default=True,
    help="The fit file.",
)
@section_option(
    COMMON,
    "--model",
    type=click.Choice(list(MODELS)),
    help="[default: hdp, on passages if the documents are long]",
)
@_add_generated_flags(COMMON)
@input_options
@_add_generated_flags(MODEL, SAMPLING)
@section_option(OUTPUT, "--force", is_flag=True, help="Replace a different fit, another file or checkpoints.")
@section_option(OUTPUT, "--no-text", is_flag=True, help="Store no texts, word order or free-text columns.")
@section_option(
    OUTPUT,
    "--keep-column",
    multiple=True,
    metavar="COLUMN",
    help="With --no-text, keep this column, or id, label or authors; repeat for several.",
)
@section_option(OUTPUT, "--no-summary", is_flag=True, help="Print no summary or convergence verdict.")
@section_option(
    OUTPUT, "--checkpoint-dir", type=Path, metavar="DIR", help="Keep checkpoints here, even after the end."
)
@_add_generated_flags(OUTPUT, PARALLELISM)
@section_option(
    PARALLELISM, "--ranks", type=click.IntRange(1), metavar="N", help="Refuse to run unless MPI has N ranks."
)
@section_option(
    PARALLELISM, "--no-mpi", is_flag=True, help="Ignore the launcher: each task runs its own fit."
)
def command(source: CorpusOptions, **flags: Any) -> None:
    """Fit a topic model to INPUT: files, a directory, shakespeare:PLAY or a prepared corpus (.h5).

    A hyperparameter's VALUE is a number, which fixes it, or a prior such as 'gamma(1,0.1)'.
    The same command run again resumes; with more --sweeps or --chains it extends the fit.
    Under mpiexec, srun or ibrun the chains are distributed over the ranks.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # a rank has one core, and sampling uses no BLAS
    # Garbage collection over freshly imported libraries, and again at exit, is a fifth of a small fit's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from topicchains.sampling.runner import run_fit
    from topicchains.sampling.signals import SamplingInterrupted

    get_request = cache(lambda: _read_request(source, flags))
    try:
        file = run_fit(get_request, mpi=not flags["no_mpi"], ranks=flags["ranks"])
    except SamplingInterrupted as interrupt:
        raise SystemExit(interrupt.exit_status) from None
    if file is None:
        return
    if not flags["no_summary"]:
        from topicchains.api.entry import make_fit
        from topicchains.corpus.summary import get_corpus_advice

        corpus = get_request().corpus
        advice = [] if file.metadata.passage_tokens else get_corpus_advice(corpus)
        for paragraph in (make_fit(file, corpus), *advice):
            click.echo(f"{paragraph}\n")
    click.echo(f"The fit is in {flags['out']}")


def _read_request(source: CorpusOptions, flags: dict[str, Any]) -> "FitRequest":
    """Validate the flags, then read the input."""
    from topicchains.corpus.corpus import Corpus
    from topicchains.sampling.request import FitRequest
    from topicchains.store.corpus_file import is_corpus_file, load_corpus

    if flags["topics"] is not None and flags["model"] in (None, HDP.name):
        raise InputError(
            "model hdp learns the number of topics: to set --topics, add --model lda, "
            "or run `topicchains pool --topics` on the finished fit"
        )
    model = make_model(flags["model"] or HDP.name, **{name: flags[name] for name in MODEL_PARAMETERS})
    options = SamplingOptions(**{name: flags[name] for name in SAMPLING_OPTION_NAMES})
    prepared_path = Path(source.source) if is_corpus_file(source.source) else None
    if prepared_path and (provided := sorted(set(source.to_dict()) - {"source"})):
        raise InputError(f"{prepared_path} is already prepared, so {', '.join(provided)} cannot apply")
    corpus = load_corpus(prepared_path, texts=False) if prepared_path else Corpus.read(source)
    if (output_path := flags["out"]).exists():
        from topicchains.corpus.discovery import list_input_files

        if any(map(output_path.samefile, [prepared_path] if prepared_path else list_input_files(source))):
            raise InputError(f"{output_path} is the input; choose another file for --out")
    return FitRequest(
        corpus,
        model,
        options,
        output_path,
        force=flags["force"],
        texts=not flags["no_text"],
        keep_columns=flags["keep_column"],
        checkpoint_directory=flags["checkpoint_dir"],
        prepared_path=prepared_path,
        is_model_default=flags["model"] is None,
    )
