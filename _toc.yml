format: jb-book
root: index # made from notebooks/findings.ipynb
parts:
  - caption: Start here
    chapters:
      - file: notebooks/beyond/primer
      - file: book/rivals
      - file: book/glossary
  - caption: D-TLDA
    chapters:
      - file: notebooks/dtlda/method
      - file: notebooks/dtlda/newsgroups
      - file: notebooks/dtlda/images
      - file: notebooks/dtlda/comparison
      - file: notebooks/dtlda/filter
      - file: notebooks/dtlda/training
  - caption: MultiDTNN
    chapters:
      - file: notebooks/multidtnn/method
      - file: notebooks/multidtnn/tables
      - file: notebooks/multidtnn/convergence
      - file: notebooks/multidtnn/ablation
      - file: notebooks/multidtnn/backbones
      - file: notebooks/multidtnn/settings
  - caption: Check our numbers
    chapters:
      - file: notebooks/beyond/evidence
      - file: notebooks/beyond/runs
      - file: book/verdicts
      - file: book/departures
  - caption: Beyond the papers
    chapters:
      - file: notebooks/beyond/add_your_method
      - file: book/comparing
      - file: notebooks/beyond/auto_transfer
      - file: book/own-data
      - file: notebooks/beyond/adapt
  - caption: Reference
    chapters:
      - file: book/running
      - file: book/data
      - file: book/cluster
      - file: notebooks/beyond/performance
      - file: book/api
      - file: book/extending
      - file: notebooks/beyond/status
      - file: book/bibliography
