"""Running chains: options, the sampling loop, resuming, and executors for processes and MPI ranks."""
