name: ci
on:
  push:
    branches: [main]
  pull_request:
permissions: {}

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions: { contents: read }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with: { python-version: "3.11" }
      - name: Install micromamba with the runner's conda
        run: |
          "$CONDA/bin/conda" create --yes --quiet --prefix "$RUNNER_TEMP/mamba" \
            --override-channels --channel conda-forge micromamba
          sudo ln -s "$RUNNER_TEMP/mamba/bin/micromamba" /usr/local/bin/micromamba
      - name: Allow the user namespaces in which the tests run act
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # Under CI=true, which GitHub sets, a test fails when something that it needs is absent.
      # Other projects' data files are not in this repository, so the tests that read them are left out.
      - name: Lint and test
        run: .ci/run
        env:
          PYTEST_ADDOPTS: -m "not shared_data"
