name: Rebuild from the data

on:
  schedule:
    - cron: "17 3 1 * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  rebuild:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      TORCH_INDEX: https://download.pytorch.org/whl/cpu
      PIP_CONSTRAINT: ${{ github.workspace }}/constraints.txt
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make .venv/installed-all
      - run: .venv/bin/tlcore data --download
      - name: Recompute a new sample, and fail on drift
        run: .venv/bin/tlcore verify --budget 45 --seed "$GITHUB_RUN_NUMBER"
      - name: Rebuild the text figures from the raw posts
        run: .venv/bin/tlcore book --notebook dtlda/newsgroups --recompute -p seeds 3
      - name: Rebuild the whole book, with those runs in place of the stored ones
        run: make book
      - uses: actions/upload-artifact@v7
        with:
          name: book
          path: _build/html
