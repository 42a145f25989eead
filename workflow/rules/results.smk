# A result aggregates groups of fits. Its output is a marker that lists the tables, figures and pages written.


rule result:
    input:
        fits=lambda wildcards: list_result_inputs(plan, plan.results[wildcards.result]),
        fingerprints=[ancient(corpus.fingerprint_path) for corpus in plan.corpora.values()],
    output:
        ".study/results/{result}-{key}.txt",
    log:
        "logs/jobs/{result}-{key}.log",
    params:
        **get_launch_params(lambda wildcards: wildcards.result),
    threads: 1
    resources:
        **get_resources(lambda wildcards: wildcards.result),
    shell:
        LAUNCH + " step {wildcards.result}"
