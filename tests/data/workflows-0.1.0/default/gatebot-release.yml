name: gatebot release
on:
  push:
    tags: ["v[0-9]*"]
permissions: {}

jobs:
  plan: # this tag against the previous one
    runs-on: ubuntu-latest
    permissions: { contents: read }
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
      evaluate: ${{ steps.plan.outputs.evaluate }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - id: plan
        uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: plan }

  evaluate: # runs both tags' code, and never has the key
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

  sign:
    needs: [plan, evaluate]
    if: always()
    runs-on: ubuntu-latest
    environment: release # keep the key in an environment that only release tags may use
    steps:
      - uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with:
          step: report
          needs: ${{ toJSON(needs) }}
          signing-key: ${{ secrets.GATEBOT_SIGNING_KEY }}
