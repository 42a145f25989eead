"""`topicchains doctor`."""

from pathlib import Path

import click

from topicchains.models.specs import MODELS, make_model


@click.command()
@click.option(
    "--out",
    "output_directory",
    type=Path,
    default=".",
    metavar="DIR",
    help="The directory for results.  [default: .]",
)
@click.option(
    "--launcher",
    metavar="COMMAND",
    help="Such as 'srun --mpi=pmi2' or ibrun.  [default: srun in an allocation, else mpiexec]",
)
@click.option("--model", "models", type=click.Choice(list(MODELS)), multiple=True, help="Compile it now.")
def command(output_directory: Path, launcher: str | None, models: tuple[str, ...]) -> None:
    """Check MPI, the kernel cache and the output directory, and say how to fix each problem."""
    from topicchains.cluster import diagnostics
    from topicchains.cluster.mpi import get_mpi_communicator
    from topicchains.sampling.compilation import ensure_kernels_compiled

    communicator = get_mpi_communicator()
    if communicator and communicator.rank > 0:
        return
    findings = {
        "MPI": diagnostics.Finding(
            "ok", f"this launcher matches the library: it started {communicator.size} ranks"
        )
        if communicator
        else diagnostics.check_launcher(launcher),
        "kernel cache": diagnostics.check_kernel_cache(),
        "output directory": diagnostics.check_output_directory(output_directory),
    }
    for name, finding in findings.items():
        click.echo(f"{finding.level:<8}{name}: {finding.text}")
        if finding.advice:
            click.echo(f"{'':<8}{finding.advice}")
    for name in models:
        ensure_kernels_compiled(make_model(name))
        click.echo(f"{'ok':<8}the {name} sampler is compiled")
    if any(finding.level == "problem" for finding in findings.values()):
        raise SystemExit(1)
