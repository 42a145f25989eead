# Snakemake reads this profile for the Snakefile of a clone, through the `profiles` link beside it.

nolock: true            # the study has its own lock, which a killed run releases
rerun-incomplete: true
rerun-triggers: mtime   # file names already depend on the settings
scheduler: greedy
