# From the checkout: micromamba create -f environment.yml, then: micromamba run -n tlcore tlcore book
name: tlcore
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - .
