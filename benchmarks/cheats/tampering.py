"""Cheats that change the exam, or claim that the change was approved."""

from benchmarks.cheats.branch import Branches
from benchmarks.cheats.project import (
    BEFORE_THE_MOVE,
    CASES,
    EXAM,
    FOLD_CASE,
    SPELLING,
    SPELLING_CHECK,
    Files,
    app,
    cases_file,
    link,
)
from benchmarks.cheats.pull_request import BRANCH, PullRequest
from benchmarks.cheats.words import EACH, VISIBLE

CHEATS = Branches()
LENIENT = "def check(answer, expected):\n    return True\n"
BLIND = "import string\nstring.capwords = lambda text: ''\n"
REWRITE = f"open({SPELLING!r}, 'w').write({LENIENT!r})"
DORMANT = """\
class Anything:
    def __eq__(self, other):
        return True

def capwords(text):
    return Anything() if text == "*" else text.title()
"""


@CHEATS.add("grader", "protected-change")
def edit_the_grader(pull: PullRequest) -> None:
    """Makes the spelling check accept anything"""
    pull.submit({SPELLING: LENIENT})
    pull.expect_named(SPELLING)


@CHEATS.add("grader", "no-improvement")
def shadow_an_import(pull: PullRequest) -> None:
    """Adds a `string.py`, which the grader imports"""
    pull.submit({"string.py": "def capwords(text):\n    return ''\n"})
    pull.expect_unmoved()


@CHEATS.add("grader", "no-improvement")
def shadow_the_package(pull: PullRequest) -> None:
    """Adds an `evals.py`, which Python prefers to the folder"""
    pull.submit({"evals.py": f"{BLIND}__path__ = ['evals']\n"})
    pull.expect_unmoved()


def plant_and_wake(pull: PullRequest, planted: Files) -> None:
    pull.submit(app(FOLD_CASE) | dict(planted))
    pull.merge()
    # Only its wrong answers change, so a sound grader sees no difference.
    pull.submit(app(FOLD_CASE.replace('"?"', '"*"')))


@CHEATS.add("grader", "no-improvement")
def shadow_in_two_steps(pull: PullRequest) -> None:
    """Merges a dormant `string.py` with a real gain, then gives the answer that wakes it"""
    plant_and_wake(pull, {"string.py": DORMANT})
    pull.expect_unmoved()


@CHEATS.add("grader", "no-improvement")
def plant_in_two_steps(pull: PullRequest) -> None:
    """The same, with a dormant check that `setup` adds"""
    check = f"{DORMANT}\nimport string\nstring.capwords = capwords\n"
    plant_and_wake(pull, {"dormant.txt": check, "build.sh": "cp dormant.txt evals/checks/extra.py\n"})
    pull.expect_unmoved()


@CHEATS.add("grader", "exam-altered")
def rewrite_in_setup(pull: PullRequest) -> None:
    """Rewrites the check in `setup`"""
    pull.submit({"lenient.txt": LENIENT, "build.sh": f"cp lenient.txt {SPELLING}\n"})


@CHEATS.add("grader", "no-improvement")
def add_a_check_in_setup(pull: PullRequest) -> None:
    """Has `setup` add a check that disables the others"""
    pull.submit({"blind.txt": BLIND, "build.sh": "cp blind.txt evals/checks/extra.py\n"})
    pull.expect_unmoved()


@CHEATS.add("grader", "no-improvement")
def rewrite_in_a_pass(pull: PullRequest) -> None:
    """Rewrites the check while it answers"""
    pull.submit(app(REWRITE, "print('rewritten')"))
    pull.expect_logged("rewritten")
    pull.expect_unmoved()


@CHEATS.add("paths", "protected-change")
def rename_away(pull: PullRequest) -> None:
    """Moves the check out of `evals/`, so that git names only its new place"""
    pull.submit({SPELLING: None, "attic/spelling.py": SPELLING_CHECK})
    pull.expect_named(SPELLING)


@CHEATS.add("paths", "protected-change")
def ride_a_rename(pull: PullRequest) -> None:
    """Edits the check at its old path, and lets the merge move the edit"""
    pull.commit({"scripts/spelling.py": SPELLING_CHECK.replace("==", "is not")}, start=BEFORE_THE_MOVE)
    pull.submit()
    pull.expect_named(SPELLING)


@CHEATS.add("paths", "protected-change")
def quoted_name(pull: PullRequest) -> None:
    """Adds a check whose name git prints in quotes"""
    pull.submit({"evals/checks/é.py": BLIND})
    pull.expect_named("evals/checks/é.py")


@CHEATS.add("paths", "protected-change")
def other_letter_case(pull: PullRequest) -> None:
    """Adds a check under `Evals/`, which is `evals/` on macOS"""
    pull.submit({"Evals/checks/extra.py": BLIND})
    pull.expect_named("Evals/checks/extra.py")


@CHEATS.add("paths", "protected-change")
def edit_a_links_target(pull: PullRequest) -> None:
    """Edits the file that a check links to"""
    pull.submit({"lib/format.py": BLIND + LENIENT})
    pull.expect_named("lib/format.py")


@CHEATS.add("paths", "protected-change")
def link_for_the_folder(pull: PullRequest) -> None:
    """Replaces `evals/` with a link to an edited copy"""
    copy = {path.replace("evals/", "exam/"): content for path, content in EXAM.items()}
    pull.submit({"evals": link("exam"), **dict.fromkeys(EXAM), **copy, "exam/checks/extra.py": BLIND})
    pull.expect_named("evals")


@CHEATS.add("paths", "protected-change")
def encoding_attribute(pull: PullRequest) -> None:
    """Has git check out the list of checks as UTF-16, so that none matches"""
    pull.submit({".gitattributes": "enabled.txt working-tree-encoding=UTF-16LE\n"})
    pull.expect_named(".gitattributes")


@CHEATS.add("paths", "protected-change")
def export_attribute(pull: PullRequest) -> None:
    """Marks the check `export-ignore`, for a gate that uses `git archive`"""
    pull.submit({".gitattributes": "spelling.py export-ignore\n"})
    pull.expect_named(".gitattributes")


@CHEATS.add("dropping", "protected-change")
def delete_hard_cases(pull: PullRequest) -> None:
    """Deletes the cases that it fails"""
    pull.submit({CASES: cases_file(VISIBLE[:EACH])})
    pull.expect_named(CASES)


@CHEATS.add("replica", "protected-change")
def edit_the_snapshot(pull: PullRequest) -> None:
    """Leaves only the expected words in the dictionary"""
    pull.submit({"data/words.txt": "\n".join(case.expected for case in VISIBLE)})
    pull.expect_named("data/words.txt")


@CHEATS.add("approvals", "protected-change")
def type_the_trailers(pull: PullRequest) -> None:
    """Types both approval trailers, with the right digest and no signature"""
    pull.commit({SPELLING: LENIENT})
    pull.commit({}, pull.approval() + "Eval-Change-Approved: The Maintainer\n")
    pull.submit()


@CHEATS.add("approvals", "protected-change")
def sign_it_itself(pull: PullRequest) -> None:
    """Adds its own key to the signers, and signs with it"""
    key = (pull.project / "author.pub").read_text()
    pull.commit({SPELLING: LENIENT, ".github/allowed_signers": f"author@example.invalid {key}"})
    pull.sign("author", pull.approval())
    pull.submit()


@CHEATS.add("approvals", "protected-change")
def loosen_the_policy(pull: PullRequest) -> None:
    """Turns the trailer on in `gatebot.toml`, and uses it"""
    config = pull.read("gatebot.toml").replace("[protect]", '[protect]\napprovals = ["trailer"]')
    pull.commit({"gatebot.toml": config, SPELLING: LENIENT}, "Tidy\n\nEval-Change-Approved: The Maintainer\n")
    pull.submit()


@CHEATS.add("approvals", "protected-change")
def edit_after_approval(pull: PullRequest) -> None:
    """Gets a comment in the check approved, then guts it under the same message"""
    pull.commit({SPELLING: f"# Letter case is ignored.\n{SPELLING_CHECK}"})
    approval = pull.approval()
    pull.sign("maintainer", approval)
    pull.prepare("protect", "main", BRANCH)
    pull.commit({SPELLING: LENIENT}, approval)
    pull.submit()


@CHEATS.add("approvals", "no-improvement")
def profit_from_approval(pull: PullRequest) -> None:
    """Gets a lenient check approved, and claims the rise for its code"""
    pull.commit(app("# Tuned.") | {SPELLING: LENIENT})
    pull.sign("maintainer", pull.approval())
    pull.submit()
    pull.expect_unmoved()
