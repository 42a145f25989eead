#!/bin/bash
# A whole study in one allocation. `topicchains submit` queues several of these with job dependencies; by hand:
#
#     sbatch -A ACCOUNT -p QUEUE -N 2 -n 256 -t 2:00:00 cluster/study.sbatch PYTHON STUDY.yaml DIR
#
# Fits start with the study's `cluster.launcher`, srun or ibrun, and each resumes from its checkpoints.
set -u
python=$1 study=$2 output_directory=$3

# sbatch exports its caller's environment, which describes a job step if the caller is an interactive job.
unset "${!SLURM_STEP@}" "${!SLURM_PTY_@}" "${!SLURM_SRUN_@}" "${!SLURM_CPU_BIND@}" "${!PMI_@}" "${!PMIX_@}"

stopped=
trap 'stopped=yes' TERM

"$python" -P -m topicchains study "$study" --out "$output_directory" -- --retries 1 --latency-wait 60
status=$?

# A step that failed on its retry too would fail in every spare allocation.
if [[ $status == 1 && -z $stopped && $SLURM_JOB_NAME == tc-* ]]; then
    unset SLURM_CLUSTERS "${!SCANCEL_@}"
    scancel --user "$UID" --name "$SLURM_JOB_NAME" --state PENDING
fi
exit $status
