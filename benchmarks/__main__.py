"""Run benchmarks and print each as a Markdown table."""

import os
import tempfile
from pathlib import Path

import click

# Before numpy loads: every system gets one core.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from benchmarks import effects, interfaces, quality, reproducibility, speed
from benchmarks.corpora import Corpora

BENCHMARKS = {
    "sweeps": speed.measure_sweep_times,
    "models": speed.measure_model_sweep_times,
    "races": speed.measure_times_to_perplexity,
    "effective-samples": speed.measure_ess_per_second,
    "scale": speed.measure_scaling,
    "processor": speed.measure_instruction_set,
    "commands": interfaces.measure_startup_times,
    "steps": interfaces.measure_command_times,
    "ranks": interfaces.measure_parallel_speedup,
    "perplexities": quality.measure_perplexities,
    "clusters": quality.measure_clustering_scores,
    "schedules": quality.measure_table_move_schedules,
    "reproducibility": reproducibility.measure_default_reproducibility,
    "ensembles": reproducibility.measure_ensembles,
    "chains": reproducibility.measure_chain_counts,
    "halves": reproducibility.measure_document_halves,
    "effect-coverage": effects.measure_effect_coverage,
    "effect-errors": effects.measure_false_positive_rates,
}


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The directory of corpora listed in docs/performance.md. Default: only the Shakespeare corpora.",
)
@click.option("--corpus", "selected_names", multiple=True, help="Only this corpus; may be repeated.")
@click.option("--cache", type=Path, help="Keep prepared corpora and reusable fits in this directory.")
def main(
    tables: tuple[str, ...], data: Path | None, cache: Path | None, selected_names: tuple[str, ...]
) -> None:
    """Run the named tables, or all. Needs the `benchmark` extra, and MALLET's `mallet` on the PATH."""
    with tempfile.TemporaryDirectory() as directory:
        corpora = Corpora(data, cache or Path(directory), selected_names)
        for name in tables or BENCHMARKS:
            print(f"\n## {name}\n\n{BENCHMARKS[name].__doc__}\n")
            for row_index, row in enumerate(BENCHMARKS[name](corpora)):
                if row_index == 0:
                    print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
                print("|", " | ".join(map(str, row.values())), "|", flush=True)


if __name__ == "__main__":
    main()
