"""Executors that run chains in worker processes or on MPI ranks."""
