# Any SLURM cluster. With no account or partition, SLURM's defaults apply.
time: "4:00:00"
nodes: 1
cores_per_node: 8
launcher: srun
mpi: pmi2           # suits MPICH and Intel MPI; Open MPI needs pmix. See `srun --mpi=list`.
shared_nodes: true  # so memory is requested, and --job-a-fit is allowed
