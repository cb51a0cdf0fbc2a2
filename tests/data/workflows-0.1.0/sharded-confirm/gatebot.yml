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
      matrix: ${{ steps.plan.outputs.matrix }}
      confirm: ${{ steps.plan.outputs.confirm }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      - id: plan
        uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: plan }
        env: { GATEBOT_LEDGER_KEY: "${{ secrets.GATEBOT_LEDGER_KEY }}" }

  evaluate: # runs the pull request's code
    needs: plan
    if: needs.plan.outputs.evaluate == 'true'
    strategy: { matrix: "${{ fromJSON(needs.plan.outputs.matrix) }}" }
    runs-on: ubuntu-latest
    permissions: { contents: read }
    steps: &evaluate # later jobs reuse these
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { persist-credentials: false }
      # Your toolchain goes here: setup-python, setup-node and the like.
      - uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        id: run
        with: { step: run, needs: "${{ toJSON(needs) }}", matrix: "${{ toJSON(matrix) }}" }

  wave-2: # starts more rounds only if the answer is still open
    needs: [plan, evaluate]
    runs-on: ubuntu-latest
    outputs:
      evaluate: ${{ steps.wave.outputs.evaluate }}
      matrix: ${{ steps.wave.outputs.matrix }}
    steps:
      - id: wave
        uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: wave, needs: "${{ toJSON(needs) }}" }

  evaluate-2:
    needs: [plan, wave-2]
    if: needs.wave-2.outputs.evaluate == 'true'
    strategy: { matrix: "${{ fromJSON(needs.wave-2.outputs.matrix) }}" }
    runs-on: ubuntu-latest
    permissions: { contents: read }
    steps: *evaluate

  wave-3:
    needs: [plan, evaluate-2]
    runs-on: ubuntu-latest
    outputs:
      evaluate: ${{ steps.wave.outputs.evaluate }}
      matrix: ${{ steps.wave.outputs.matrix }}
    steps:
      - id: wave
        uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: wave, needs: "${{ toJSON(needs) }}" }

  evaluate-3:
    needs: [plan, wave-3]
    if: needs.wave-3.outputs.evaluate == 'true'
    strategy: { matrix: "${{ fromJSON(needs.wave-3.outputs.matrix) }}" }
    runs-on: ubuntu-latest
    permissions: { contents: read }
    steps: *evaluate

  reserve: # records the attempt in the ledger before it runs
    needs: [plan, evaluate, wave-2, evaluate-2, wave-3, evaluate-3]
    if: ${{ !cancelled() && !failure() && needs.plan.outputs.confirm == 'true' }}
    runs-on: ubuntu-latest
    permissions: { contents: write }
    outputs:
      confirm: ${{ steps.reserve.outputs.confirm }}
      confirmation: ${{ steps.reserve.outputs.confirmation }}
    steps:
      - id: reserve
        uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: reserve, needs: "${{ toJSON(needs) }}" }
        env: { GATEBOT_LEDGER_KEY: "${{ secrets.GATEBOT_LEDGER_KEY }}" }

  confirm: # runs the pull request's code on the holdout, and gives out only the answer
    needs: [plan, reserve]
    if: ${{ !cancelled() && needs.reserve.outputs.confirm == 'true' }}
    runs-on: ubuntu-latest
    permissions: { contents: read }
    outputs:
      confirmation: ${{ steps.run.outputs.confirmation }}
    steps: *evaluate

  gatebot: # make this the required check
    needs: [plan, evaluate, wave-2, evaluate-2, wave-3, evaluate-3, reserve, confirm]
    if: always() # GitHub counts a skipped check as passed
    runs-on: ubuntu-latest
    permissions: { contents: write, pull-requests: write, statuses: write }
    steps:
      - uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: report, needs: "${{ toJSON(needs) }}" }
        env: { GATEBOT_LEDGER_KEY: "${{ secrets.GATEBOT_LEDGER_KEY }}" }
