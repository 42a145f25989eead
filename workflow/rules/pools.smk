# Aggregate the fits of one configuration over its seeds: all their chains give one set of consensus topics.
# As with `fit`, the rule matches only missing files, so Snakemake never deletes topic names.


rule pool:
    input:
        lambda wildcards: ancient(plan.get_member_paths(plan.pools[wildcards.pool])),
    output:
        "pooled/{pool}.h5",
    log:
        "logs/jobs/{pool}.log",
    wildcard_constraints:
        pool=get_missing_pool_pattern(plan),
    params:
        **get_launch_params(lambda wildcards: wildcards.pool),
    threads: 1
    resources:
        **get_resources(lambda wildcards: wildcards.pool),
    shell:
        LAUNCH + " step {wildcards.pool}"
