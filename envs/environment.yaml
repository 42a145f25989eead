# From the checkout's root: conda env create --file envs/environment.yaml
# conda installs Python and MPI; pip installs the rest at the versions in the lock file.
name: topicchains
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - mpich
  - pip:
      - --constraint requirements.lock
      - --editable ..
