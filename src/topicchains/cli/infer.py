"""`topicchains infer`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

import topicchains
from topicchains.api.defaults import INFER_SEED, INFER_SWEEPS
from topicchains.cli._using import fit_argument, force_option, min_share_option
from topicchains.cli.inputs import reading_options
from topicchains.corpus.options import CorpusOptions
from topicchains.errors import InputError
from topicchains.formatting import LINE_WIDTH


@click.command("infer")
@fit_argument
@click.option(
    "-o", "--out", type=Path, metavar="FILE", default="inferred.csv", show_default=True, help="The result."
)
@click.option(
    "--unknown-words", type=Path, metavar="FILE", help="Also list the words that the fit has not seen."
)
@min_share_option
@click.option(
    "--sweeps", default=INFER_SWEEPS, show_default=True, metavar="N", help="The second half is averaged."
)
@click.option(
    "--seed", default=INFER_SEED, show_default=True, metavar="N", help="The same seed gives the same result."
)
@click.option("--cores", type=int, metavar="N", help="Cores to use.  [default: every core]")
@force_option
@reading_options
def command(
    path: Path,
    source: CorpusOptions,
    out: Path,
    unknown_words: Path | None,
    min_share: float,
    force: bool,
    **sampling_options: Any,
) -> None:
    """Infer the topic proportions of the new documents in INPUT, as a CSV file.

    They are preprocessed as FIT's own documents were, and its topics stay fixed. A document's result
    does not depend on the other documents.
    """
    import pandas as pd

    from topicchains.api.tidy import describe_threshold
    from topicchains.corpus.discovery import list_input_files
    from topicchains.report.export import round_shares
    from topicchains.report.tables import write_csv
    from topicchains.store.manifest import stage_outputs

    fit, inputs = topicchains.load(path), [path, *list_input_files(source)]
    if unknown_words and unknown_words.resolve() == out.resolve():
        raise InputError("--out and --unknown-words name the same file")
    outputs = [out, unknown_words] if unknown_words else [out]
    with ExitStack() as stack:
        stagers = {
            directory: stack.enter_context(stage_outputs(directory, "infer", inputs=inputs, force=force))
            for directory in dict.fromkeys(file.parent for file in outputs)
        }
        staged = {file: stagers[file.parent](file.name) for file in outputs}
        inferred = fit.infer(source, **sampling_options)
        table = inferred.table(min_share)
        write_csv(round_shares(table), staged[out])
        if unknown_words:
            words = pd.DataFrame(inferred.unknown_words.most_common(), columns=["word", "tokens"])
            write_csv(words, staged[unknown_words])
    note = describe_threshold(table["share"], len(inferred.tokens), min_share)
    click.echo(f"{inferred}\n\n{click.wrap_text(note, LINE_WIDTH)}\nThe result is in {out}")
