# A study: prepare its corpora, fit its grid, pool each configuration's seeds, write its results.
#
#     snakemake --cores 2 --configfile workflow/studies/shakespeare.yaml [--config out=DIR]
#
# To add rules of your own, include this file: see docs/studies.md.

from topicchains.study.plan import PREPARE
from topicchains.study.results import list_result_inputs
from topicchains.study.workflow import (
    get_fit_flags,
    get_fit_paths,
    get_launch_command,
    get_missing_fit_pattern,
    get_missing_pool_pattern,
    get_pooled_paths,
    get_rank_count,
    get_rank_mb,
    get_runtime_minutes,
    get_step_log_path,
    get_task_count,
    get_thread_count,
    load_plan,
    read_study,
    start_workflow,
)

study = read_study(config, workflow.configfiles)
if study:

    workdir: str(study.output_directory)


plan = load_plan(study)


include: "workflow/rules/launch.smk"
include: "workflow/rules/corpora.smk"
include: "workflow/rules/fits.smk"
include: "workflow/rules/pools.smk"
include: "workflow/rules/results.smk"


onstart:
    start_workflow(plan)


rule study:
    default_target: True
    input:
        get_fit_paths(plan),
        get_pooled_paths(plan),
        [result.path for result in plan.results.values()],
