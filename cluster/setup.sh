#!/bin/bash
# Install topicchains on a cluster's login node, with mpi4py built against the site's MPI.
# First load the modules that jobs will use: a compiler, MPI and, without --conda, Python 3.11 or later.
#
#     cluster/setup.sh [--conda] DIRECTORY [WHEEL_OR_GIT_URL]      # by default, this checkout
#
# --conda takes Python and the compiled libraries from conda-forge, for a site whose Python is older than
# 3.11 or whose glibc is older than 2.28. It needs micromamba, mamba or conda.
# PYTHON, MPICC and CONDA choose the interpreter, the MPI compiler and the conda program.
set -euo pipefail

fail() { echo "Error: $1" >&2; exit 1; }

use_conda=
if [[ ${1:-} == --conda ]]; then
    use_conda=yes
    shift
fi
[[ $# -ge 1 ]] || fail "name the directory to install into, as in: cluster/setup.sh \$WORK/topicchains"
root=$(cd "$(dirname "$0")/.." && pwd)
lock=$root/envs/requirements.lock
directory=$(realpath -m -- "$1") source=${2:-$root} python=${PYTHON:-python3}
export MPICC=${MPICC:-mpicc}

command -v "$MPICC" >/dev/null || fail "$MPICC was not found; load the site's MPI module, or set MPICC"
[[ $# -ge 2 || -f $root/pyproject.toml ]] || fail "this is not a checkout; give a wheel or a git URL as well"

pip=("$directory/bin/pip" install --quiet)
if [[ $use_conda ]]; then
    conda=${CONDA:-$(type -P micromamba || type -P mamba || type -P conda)} ||
        fail "--conda needs micromamba, mamba or conda on PATH, or CONDA set to one of them"
    # These have no current wheels for an old glibc. The locked numba is the newest that is known to work.
    "$conda" create --yes --quiet --prefix "$directory/conda" --override-channels --channel conda-forge \
        python=3.12 "$(sed -n 's/^numba==/numba<=/p' "$lock")" \
        greenlet h5py lxml matplotlib-base numpy pandas psutil scikit-learn scipy
    # conda's linker does not find the libraries that the site's MPI depends on.
    rm -f "$directory/conda/compiler_compat/ld"
    "$directory/conda/bin/python" -m venv --system-site-packages "$directory"
    pip+=(--prefer-binary)
    export PYTHONNOUSERSITE=1
else
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$python is not Python 3.11 or later; load a newer module, set PYTHON, or use --conda"
    "$python" -m venv "$directory"
    pip+=(--constraint "$lock")
fi

# No cache: it may hold a build for another MPI.
"${pip[@]}" --no-cache-dir --force-reinstall --no-binary mpi4py mpi4py
"${pip[@]}" "$source" || fail "pip failed; if it found no wheels for this glibc, use --conda and a new directory"

"$directory/bin/python" -c '
from topicchains.cluster.mpi import get_library_name, import_mpi
print("mpi4py uses", get_library_name(import_mpi()))'
printf 'Now run: source %q\n' "$directory/bin/activate"
