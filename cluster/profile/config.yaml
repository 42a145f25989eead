# A SLURM job per fit, for clusters that share nodes. On a login node, in a clone:
#
#     snakemake --profile cluster/profile --configfile STUDY.yaml
#
# or, from any directory, `topicchains submit STUDY.yaml --job-a-fit`.
# The account, the partition and the maximum time limit come from the study's `cluster` section.

jobs: 20
retries: 3          # each requests more time and memory, and resumes from the checkpoints
keep-going: true
latency-wait: 60

# Each rule submits its command with `sbatch --wait`, and counts as one of `jobs` whatever its rank count.
# Compute nodes start only the fit, not Snakemake, and nothing depends on SLURM's accounting.
set-resources:
  prepare: {sbatch: 1}
  fit: {sbatch: 1}
  pool: {sbatch: 1}
  result: {sbatch: 1}
set-threads:
  fit: 1
