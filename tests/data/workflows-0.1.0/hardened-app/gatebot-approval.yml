name: gatebot approval
on: # zizmor: ignore[dangerous-triggers] nothing here checks out or runs a pull request's code
  issue_comment:
    types: [created, edited, deleted]
permissions: {}

jobs:
  approval: # re-runs the gate when an approval or a waiver is given or withdrawn
    if: >-
      github.event.issue.pull_request &&
      (contains(github.event.comment.body, '/gatebot') || contains(github.event.changes.body.from, '/gatebot'))
    runs-on: ubuntu-latest
    permissions: { actions: write, contents: read, pull-requests: write, statuses: read }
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
          step: approval
          app-token: ${{ steps.app.outputs.token }}
          app-slug: ${{ steps.app.outputs.app-slug }}
