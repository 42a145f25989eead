"""`topicchains step`: the command of the rules that run before and after the fits."""

from pathlib import Path

import click


@click.command("step", hidden=True)
@click.argument("name")
def command(name: str) -> None:
    """In a study's output directory, run the step NAME: `prepare`, a pooled fit or a result."""
    from topicchains.study.corpora import prepare_corpora
    from topicchains.study.plan import PREPARE, read_plan
    from topicchains.study.pooling import write_pooled_fit
    from topicchains.study.results import write_result

    plan = read_plan(Path.cwd())
    if name == PREPARE:
        prepare_corpora(plan)
    elif name in plan.pools:
        write_pooled_fit(plan, name)
    else:
        write_result(plan, name)
