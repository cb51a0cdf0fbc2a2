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
    permissions: { contents: read, pull-requests: write, statuses: write }
    steps:
      - uses: acme/gatebot@1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a
        with: { step: freshness }
