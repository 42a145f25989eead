# The rule matches only missing fits, so Snakemake never deletes a finished fit or its topic names.
# Checkpoints are not outputs, because Snakemake would delete them when a job fails.


rule fit:
    input:
        lambda wildcards: ancient(plan.corpora[plan.fits[wildcards.fit].corpus_name].path),
    output:
        "fits/{fit}.h5",
    log:
        "logs/jobs/{fit}.log",
    wildcard_constraints:
        fit=get_missing_fit_pattern(plan),
    params:
        **get_launch_params(lambda wildcards: wildcards.fit),
        flags=lambda wildcards: get_fit_flags(plan, wildcards.fit),
    priority: lambda wildcards: round(plan.fits[wildcards.fit].core_seconds)
    threads: lambda wildcards: get_thread_count(plan, wildcards.fit, workflow.cores)
    resources:
        **get_resources(lambda wildcards: wildcards.fit),
    shell:
        LAUNCH + " fit {input} --out {output} --ranks={params.ranks} {params.flags:q} --no-summary"
