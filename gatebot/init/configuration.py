"""The gatebot.toml that `init` writes."""

import json
from collections.abc import Sequence

from gatebot.init.tree import FileTree
from gatebot.protect.policy import LEGACY_LIST

USUAL_FOLDERS = ("evals", "eval", "evaluation", "benchmarks", "benchmark")

TEMPLATE = """\
# gatebot reads this file from the base branch, so a pull request cannot change its own rules.
# After an edit, run `gatebot doctor`.

[scope]
# These pull requests are gated. An agent chooses its branch's name, so list its login too.
branches = ["evolve/**", "auto/**"]
authors = {authors}
others = "skip"  # or "protect", or "hold"

[protect]
# Changing these needs approval, as do this file, .github/ and a suite's cases. Add your graders.
{protect}

# To measure pull requests too, describe a suite.
#
# [suites.main]
# cases = "evals/cases.jsonl"  # one {{"id": ..., "input": ..., "expected": ...}} a line
# run = "python3 -m evals.run"  # reads $GATEBOT_CASES, writes {{"id": ..., "output": ...}} rows to $GATEBOT_OUT
# grader = {{ run = "python3 evals/grade.py", isolated = true }}
#
# [suites.main.metrics.accuracy]
# goal = "watch"  # once `gatebot calibrate` has suggested a margin: "improve" or "hold", and that margin

# To gate speed-ups, let gatebot do the timing: docs/speed.md has the script.
#
# [suites.speed]
# cases = "evals/benchmarks.jsonl"
# run = "python3 -m evals.bench"  # makes new inputs from $GATEBOT_SEED
# case_timeout = "2m"  # starts `run` once for each case
# grader = "same"  # every output must equal the base's
#
# [suites.speed.metrics.cpu_seconds]
# goal = "improve"
# scale = "log"
# claim = "panel"
# each = "id"  # each benchmark counts
# min_gain = 0.02
# margin = 0.05
"""


def render_first_configuration(tree: FileTree, agents: Sequence[str]) -> str:
    """Return a gatebot.toml that gates these logins, and protects what looks like the tree's exam."""
    authors = list(dict.fromkeys(agents))
    return TEMPLATE.format(authors=json.dumps(authors), protect=_render_protect_keys(tree))


def _render_protect_keys(tree: FileTree) -> str:
    if LEGACY_LIST in tree:
        return (
            f"paths = []\nlists = {json.dumps([LEGACY_LIST])}\n"
            '# Anyone can type the trailer, an agent too. Drop "trailer" once you approve in the other ways.\n'
            'approvals = ["comment", "signature", "trailer"]'
        )
    patterns = [f"{folder}/**" for folder in USUAL_FOLDERS if tree.list_beneath(folder)]
    if patterns:
        return f"paths = {json.dumps(patterns)}"
    return 'paths = []  # such as "evals/**"'
