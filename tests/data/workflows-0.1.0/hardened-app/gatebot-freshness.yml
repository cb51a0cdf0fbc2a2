name: gatebot freshness
on:
  push:
    branches: [main] # every protected branch that gated pull requests merge into
  schedule:
    - cron: "23 * * * *"
permissions: {}
concurrency:
  group: gatebot-freshness # one sweep at a time, and each covers every pull request

jobs:
  freshness:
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
          step: freshness
          app-token: ${{ steps.app.outputs.token }}
          app-slug: ${{ steps.app.outputs.app-slug }}
