name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install Go, which builds krew for the install test
        uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - name: Keep the control plane's binaries between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/kubectl-rollsafe
          key: tools-${{ runner.os }}-${{ hashFiles('tests/support/tools.py') }}
      - name: Allow the user namespaces that `rehearse` needs
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test
