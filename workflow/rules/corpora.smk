# One job prepares all missing corpora, since starting Python takes longer than reading a play.


rule prepare:
    output:
        plan.find_missing_corpus_files(),
    log:
        "logs/jobs/prepare.log",
    params:
        **get_launch_params(lambda wildcards: PREPARE),
    threads: 1
    resources:
        **get_resources(lambda wildcards: PREPARE),
    shell:
        LAUNCH + " step {PREPARE}"
