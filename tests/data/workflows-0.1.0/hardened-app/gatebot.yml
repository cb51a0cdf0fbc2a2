name: gatebot
on: # zizmor: ignore[dangerous-triggers] a fork's code is never run, and other code meets only a read token
  pull_request_target:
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
    permissions: { contents: read, pull-requests: write, statuses: read }
    environment: gatebot # holds the App's key
    steps:
      - id: app
        uses: actions/create-github-app-token@bcd2ba49218906704ab6c1aa796996da409d3eb1 # v3.2.0
        with:
          client-id: ${{ vars.GATEBOT_APP_CLIENT_ID }}
          private-key: ${{ secrets.GATEBOT_APP_KEY }}
          permission-statuses: write
      - uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with:
          step: report
          needs: ${{ toJSON(needs) }}
          app-token: ${{ steps.app.outputs.token }}
          app-slug: ${{ steps.app.outputs.app-slug }}
