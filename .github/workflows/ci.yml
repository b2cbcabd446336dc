name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  lavapipe:
    runs-on: ubuntu-latest
    container: debian:12 # for its Mesa 22.3
    timeout-minutes: 45
    steps:
      - run: apt-get update && apt-get install -y bzip2 ca-certificates git python3 python3-venv
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2 # for Mesa 26
        with:
          init-shell: none
      - run: git config --global --add safe.directory '*'
      - run: bash .ci/run
