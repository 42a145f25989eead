"""Studies: a YAML file is expanded into a plan, which Snakemake runs locally or on SLURM."""
