#!/bin/bash
# One step of a study as a job of its own. The sbatch command line gives the resources and the command.

# On SIGTERM, keep running until the ranks have written their checkpoints.
trap : TERM
"$@"
