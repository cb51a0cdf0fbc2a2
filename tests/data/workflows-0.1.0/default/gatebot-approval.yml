name: gatebot approval
on: # zizmor: ignore[dangerous-triggers] nothing here checks out or runs a pull request's code
  issue_comment:
    types: [created, edited, deleted]
  workflow_run:
    workflows: [gatebot]
    types: [completed]
permissions: {}

jobs:
  approval: # re-runs the gate when an approval or a waiver is given or withdrawn
    if: >-
      github.event.issue.pull_request &&
      (contains(github.event.comment.body, '/gatebot') || contains(github.event.changes.body.from, '/gatebot'))
    runs-on: ubuntu-latest
    permissions: { actions: write, contents: read, pull-requests: write, statuses: write }
    steps:
      - uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: approval }

  relay: # posts the verdict on a fork's pull request, whose own run cannot
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    permissions: { actions: read, contents: read, pull-requests: write, statuses: write }
    steps:
      - uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: relay }
