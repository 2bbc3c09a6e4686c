# A GitHub Actions workflow that holds a checkpoint to your team's verdicts. Copy it to .github/workflows/.
# It expects audit/audit.toml and audit/verdicts.jsonl in the repository, with the photos and weights that they name.
name: Gate the model

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/huggingface
            audit/cache
          key: bystander-${{ github.sha }}
          restore-keys: bystander-
      # Set the repository variable to where you keep Bystander, as git+https://... or the URL of a wheel.
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.BYSTANDER_SOURCE }}
      # It exits 1 for a fail and 3 for inconclusive, and both stop the job.
      - run: bystander check audit --weights weights/candidate.safetensors --verdicts audit/verdicts.jsonl --junit check.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gate
          path: check.xml
