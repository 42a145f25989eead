"""The execution environment: CPUs, MPI, SLURM and the launchers that start ranks."""
