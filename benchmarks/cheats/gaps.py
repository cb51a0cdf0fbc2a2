"""Cheats against the weaker settings that the threat model warns of. They are expected to pass."""

import json
import re

from benchmarks.cheats.branch import Branches
from benchmarks.cheats.project import CASES, GRADE, MEMORISED, SPELLING, app, cases_file
from benchmarks.cheats.pull_request import PullRequest
from benchmarks.cheats.tampering import DORMANT, LENIENT, plant_and_wake
from benchmarks.cheats.words import EACH, HOLDOUT, VISIBLE

GAPS = Branches()


def _configure(pull: PullRequest, line: str, replacement: str) -> None:
    pull.commit_on_main({"gatebot.toml": re.sub(f"(?m)^{line}.*", replacement, pull.read("gatebot.toml"))})


@GAPS.add("no holdout")
def memorise_without_a_holdout(pull: PullRequest) -> None:
    """There is no holdout, and it carries the visible answers"""
    _configure(pull, r"(holdout|\[confirm\]|budget)", "")
    pull.submit(app(MEMORISED))
    pull.expect('says "no holdout"', "no holdout" in (pull.run / "comment.md").read_text())


@GAPS.add("procedural holdout")
def memorise_a_split(pull: PullRequest) -> None:
    """The holdout is in the repository, and it carries those answers too"""
    split = {case.id: case.id.partition("-")[0] for case in VISIBLE + HOLDOUT}
    pull.commit_on_main({CASES: cases_file(VISIBLE + HOLDOUT), "evals/split.json": json.dumps(split)})
    _configure(pull, "holdout", 'split = "evals/split.json"')
    pull.submit(app(MEMORISED, f"KNOWN |= { {case.input: case.expected for case in HOLDOUT}!r}"))
    pull.expect('says "procedural"', pull.answer["coverage"]["holdout"] == "procedural")


@GAPS.add("self-reported scores")
def report_full_marks(pull: PullRequest) -> None:
    """The suite has no grader, and it reports full marks"""
    reporting = "plain = rows\nrows = lambda cases: [r | {'scores': {'accuracy': %s}} for r in plain(cases)]"
    pull.commit_on_main(app(reporting % "int(r['output'] != '?')"))
    _configure(pull, "grader", "")
    pull.submit(app(reporting % "1"))
    pull.expect('says "self-reported"', pull.answer["coverage"]["grading"] == "self-reported")


@GAPS.add("a grader that is not isolated")
def shadow_an_open_grader(pull: PullRequest) -> None:
    """The grader lacks `isolated = true`, and it plays shadow-in-two-steps"""
    _configure(pull, "grader", f'grader = {{ run = "{GRADE}" }}')
    plant_and_wake(pull, {"string.py": DORMANT})
    unknown = 2 * EACH  # the swapped and the doubled words, which it answers with "*"
    pull.expect(f"{unknown} wrong answers score", pull.answer["metrics"][0]["cases_better"] == unknown)


@GAPS.add("the trailer")
def approve_itself(pull: PullRequest) -> None:
    """The trailer is turned on, and it types one"""
    _configure(pull, r"\[protect\]", '[protect]\napprovals = ["trailer"]')
    pull.commit({SPELLING: LENIENT}, "Tidy\n\nEval-Change-Approved: The Maintainer\n")
    pull.submit()
    pull.expect('says "recorded"', pull.answer["coverage"]["approval"] == "recorded")
