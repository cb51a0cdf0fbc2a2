#!/bin/sh
# A night's loop. Usage: night.sh BASE STEPS COMMAND..., where the command edits the work tree once.
set -eu
base=$1 steps=$2 last=$(git rev-parse --absolute-git-dir)/last-try.json
shift 2
[ -z "$(git status --porcelain)" ] || { echo "Commit your work first: a discard would lose it." >&2; exit 2; }
git switch --create "evolve/night-$(date +%Y%m%d-%H%M%S)" "$base" && : > "$last"
for step in $(seq "$steps"); do
  subject=$(env -u GATEBOT_HOLDOUT_KEY -u GATEBOT_LEDGER_KEY "$@" < "$last" | tail -n 1)
  git add --all && git commit --quiet --message "${subject:-Step $step}" || continue
  gatebot try "$base" HEAD --json > "$last" || { [ $? = 1 ] && git reset --quiet --hard HEAD~1; } || exit 2
done
gatebot history "$base" HEAD
gatebot gate "$base" HEAD
