# From the checkout: micromamba create -f environment.yml, then: micromamba run -n tlcore tlcore book
# Binder reads this file too.
name: tlcore
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  # On Linux, PyPI's torch brings 4 GB of CUDA libraries.
  - pytorch-cpu>=2.5
  - torchvision>=0.20
  - pip
  - pip:
      - .[suite]
