name: gatebot canary
on:
  schedule:
    - cron: "41 2 * * *"
  workflow_dispatch:
permissions: {}
concurrency:
  group: gatebot-canary

jobs:
  canary: # runs the default branch's code
    if: github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    permissions: { actions: read, contents: read }
    outputs:
      report: ${{ steps.canary.outputs.report }}
      history: ${{ steps.canary.outputs.history }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      # Your toolchain goes here: setup-python, setup-node and the like.
      - id: canary
        uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: canary }

  alert: # keeps one issue open while the canary fails
    needs: canary
    if: always() && needs.canary.result != 'skipped'
    runs-on: ubuntu-latest
    permissions: { actions: read, issues: write }
    steps:
      - uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: alert, needs: "${{ toJSON(needs) }}" }
