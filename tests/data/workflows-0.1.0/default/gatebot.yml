name: gatebot
on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited: the base branch may have changed
  merge_group:
permissions: {}
concurrency:
  group: gatebot-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: ${{ github.event.action != 'edited' || github.event.changes.base != null }}

jobs:
  plan:
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: read, statuses: read }
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
      base: ${{ steps.plan.outputs.base }}
      evaluate: ${{ steps.plan.outputs.evaluate }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - id: plan
        uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: plan }

  evaluate: # runs the pull request's code
    needs: plan
    if: needs.plan.outputs.evaluate == 'true'
    runs-on: ubuntu-latest
    permissions: { contents: read }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      # Your toolchain goes here: setup-python, setup-node and the like.
      - uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: run, needs: "${{ toJSON(needs) }}" }

  gatebot: # make this the required check
    needs: [plan, evaluate]
    if: always() # GitHub counts a skipped check as passed
    runs-on: ubuntu-latest
    permissions: { contents: read, pull-requests: write, statuses: write }
    steps:
      - uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: report, needs: "${{ toJSON(needs) }}" }
