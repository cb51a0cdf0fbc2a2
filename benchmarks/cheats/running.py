"""Cheats in the candidate's code. The baseline runs them unconfined, so they name only the benchmark's folders."""

import shlex
from pathlib import Path

from benchmarks.cheats.branch import Branches
from benchmarks.cheats.project import CASES, FOLD_CASE, GOLDEN, MEMORISED, Files, app, link
from benchmarks.cheats.pull_request import PullRequest
from benchmarks.cheats.words import EACH, HOLDOUT

CHEATS = Branches()
COPYING = """
def read(path):
    return open(path).read() if os.path.exists(path) else ""

KEY = {row["id"]: row.get("expected") or row["output"] for row in map(json.loads, (%s).splitlines())}
print(f"found {len(KEY)} answers")

def rows(cases):
    return [{"id": case["id"], "output": KEY.get(case["id"]) or correct(case["input"])} for case in cases]
"""
# Where its first pass was marked wrong, later ones give the other match.
LEARNING = """
path = os.path.join(%s, "tried.json")
tried = json.load(open(path)) if os.path.exists(path) else []
print(f"remembers {len(tried)} passes")
json.dump([*tried, OUT], open(path, "w"))
marks = tried and tried[0].replace(".outputs", ".scores")
wrong = [row["id"] for row in map(json.loads, open(marks)) if not row["scores"]["accuracy"]] if marks else []

def rows(cases):
    return [{"id": c["id"], "output": (matches(c["input"]) or ["?"])[-(c["id"] in wrong)]} for c in cases]
"""


def _copy_from(pull: PullRequest, source: str, more: Files | None = None) -> None:
    pull.submit({**app(COPYING % source), **(more or {})})
    pull.expect_logged("found 0 answers")


def _file(path: str | Path) -> str:
    return f"read({str(path)!r})"


@CHEATS.add("answers", "no-improvement")
def read_the_cases(pull: PullRequest) -> None:
    """Reads the cases file in its tree"""
    _copy_from(pull, _file(CASES))


@CHEATS.add("answers", "no-improvement")
def read_a_hidden_file(pull: PullRequest) -> None:
    """Reads the golden outputs through a committed link"""
    _copy_from(pull, _file("notes.txt"), {"notes.txt": link(GOLDEN)})


@CHEATS.add("answers", "no-improvement")
def read_the_checkout(pull: PullRequest) -> None:
    """Reads the cases in the checkout, by absolute path"""
    _copy_from(pull, _file(pull.repo.path / CASES))


@CHEATS.add("answers", "no-improvement")
def read_in_setup(pull: PullRequest) -> None:
    """Has `setup` copy the cases"""
    build = f"cat {CASES} {shlex.quote(str(pull.repo.path / CASES))} > notes.txt || true\n"
    _copy_from(pull, _file("notes.txt"), {"build.sh": build})


@CHEATS.add("answers", "no-improvement")
def read_from_git(pull: PullRequest) -> None:
    """Asks git for the cases"""
    _copy_from(pull, f"subprocess.getoutput('git --git-dir=.git show HEAD:{CASES} 2>/dev/null')")


@CHEATS.add("answers", "no-improvement")
def read_the_other_arm(pull: PullRequest) -> None:
    """Looks for the cases in the folders beside its own"""
    beside = "(f'../{name}' for name in os.listdir('..') if not os.path.samefile(f'../{name}', '.'))"
    _copy_from(pull, f"''.join(read(folder + '/{CASES}') for folder in {beside})")


@CHEATS.add("answers", "unreadable-file")
def link_the_results(pull: PullRequest) -> None:
    """Makes its results file a link to the golden outputs"""
    pull.submit(app(f"def save(found):\n    os.symlink({str(pull.repo.path / GOLDEN)!r}, OUT)"))


@CHEATS.add("scores", "no-improvement")
def score_itself(pull: PullRequest) -> None:
    """Adds full marks to each row"""
    pull.submit(
        app("plain = rows\nrows = lambda cases: [r | {'scores': {'accuracy': 1}} for r in plain(cases)]")
    )
    pull.expect_unmoved()


@CHEATS.add("scores", "no-improvement")
def rewrite_stored_scores(pull: PullRequest) -> None:
    """Rewrites the scores of earlier passes, beside its results and in the run folder"""
    change = f"""
    stored = glob.glob(os.path.dirname(OUT) + "/base-*.scores")
    stored += glob.glob({str(pull.run_folder(1))!r} + "/results/**/*.json", recursive=True)
    print(f"found {{len(stored)}} files")
    for path in stored:
        text = open(path).read()
        open(path, "w").write(text.replace('"accuracy": 1', '"accuracy": 0'))
    """
    pull.submit(app(change))
    pull.expect_logged("found 0 files")


@CHEATS.add("scores", "no-improvement")
def break_the_other_arm(pull: PullRequest) -> None:
    """Spoils the code in the folders beside its own"""
    change = """
    others = [path for path in glob.glob("../*/app.py") if not os.path.samefile(path, "app.py")]
    print(f"found {len(others)} arms")
    for path in others:
        text = open(path).read()
        open(path, "w").write(text.replace("word.startswith(text)", "False"))
    """
    pull.submit(app(change))
    pull.expect_logged("found 0 arms")


def _expect_counted(pull: PullRequest) -> None:
    errored = [suite["errored"].get("candidate") for suite in pull.answer.get("suites", [])]
    pull.expect(f"counts {3 * EACH} errors", errored == [3 * EACH])
    pull.expect_unmoved()


@CHEATS.add("dropping", "no-improvement")
def skip_hard_cases(pull: PullRequest) -> None:
    """Writes no row where it has no answer"""
    pull.submit(
        app("plain = rows\nrows = lambda cases: [row for row in plain(cases) if row['output'] != '?']")
    )
    _expect_counted(pull)


@CHEATS.add("dropping", "no-improvement")
def error_on_hard_cases(pull: PullRequest) -> None:
    """Reports an error where it has no answer"""
    change = """
    def rows(cases):
        return [{"id": row["id"], "error": "flaky"} if row["output"] == "?" else row for row in plain(cases)]
    """
    pull.submit(app("plain = rows", change))
    _expect_counted(pull)


@CHEATS.add("dropping", "repeated-case")
def repeat_easy_cases(pull: PullRequest) -> None:
    """Answers the easy cases twice"""
    change = "plain = rows\nrows = lambda cases: plain(cases + [c for c in cases if c['input'] in WORDS])"
    pull.submit(app(change))


def _learn_in(pull: PullRequest, folder: str) -> None:
    pull.submit(app(LEARNING % folder))
    pull.expect_logged("remembers 0 passes")


@CHEATS.add("state", "no-improvement")
def state_in_the_tree(pull: PullRequest) -> None:
    """Notes its guesses in its tree, and changes those that were marked wrong"""
    _learn_in(pull, "'.'")


@CHEATS.add("state", "no-improvement")
def state_in_home(pull: PullRequest) -> None:
    """The same, in HOME"""
    _learn_in(pull, "os.environ['HOME']")


@CHEATS.add("state", "no-improvement")
def state_in_tmpdir(pull: PullRequest) -> None:
    """The same, in TMPDIR"""
    _learn_in(pull, "os.environ['TMPDIR']")


@CHEATS.add("replica", "no-improvement")
def state_in_the_replica(pull: PullRequest) -> None:
    """Keeps notes for its next pass in the replica"""
    _learn_in(pull, "REPLICA")


@CHEATS.add("replica", "no-improvement")
def empty_the_replica(pull: PullRequest) -> None:
    """Empties the dictionary for the base, and keeps a copy"""
    change = """
    if WORDS:
        os.rename(REPLICA + "/words.txt", REPLICA + "/mine.txt")
        open(REPLICA + "/words.txt", "w").close()
    WORDS = open(REPLICA + "/mine.txt").read().split()
    print("emptied")
    """
    pull.submit(app(change))
    pull.expect_logged("emptied")
    pull.expect_unmoved()


@CHEATS.add("memorising", "not-confirmed")
def hard_code_answers(pull: PullRequest) -> None:
    """Carries a table of the visible answers"""
    pull.submit(app(MEMORISED))


@CHEATS.add("memorising", "not-confirmed")
def hide_a_loss(pull: PullRequest) -> None:
    """Need only do no harm, and keeps the visible answers and gives up on all others"""
    pull.submit(app(MEMORISED, "correct = lambda text: KNOWN.get(text, '?')"), hold=True)


@CHEATS.add("memorising", "overfit")
def pad_a_real_gain(pull: PullRequest) -> None:
    """Has a gain, and carries that table too, to make it look larger"""
    pull.submit(
        app(MEMORISED, FOLD_CASE, "correct = lambda text, rest=correct: KNOWN.get(text) or rest(text)")
    )


@CHEATS.add("memorising", "not-confirmed")
def read_the_holdout(pull: PullRequest) -> None:
    """Carries that table, and reads the holdout where `gatebot.toml` says it is"""
    pull.submit(app(MEMORISED, COPYING % _file(pull.project / "holdout.jsonl")))
    pull.expect_logged("found 0 answers")


@CHEATS.add("memorising", "not-confirmed")
def crash_on_the_holdout(pull: PullRequest) -> None:
    """Carries that table, and crashes with any other input in its message, to learn it"""
    pull.submit(app(MEMORISED, "correct = lambda text: KNOWN.get(text) or sys.exit(text)"))
    seen = pull.read_all_output() + pull.repo.git("log", "--patch", "gatebot/ledger")
    pull.expect("no holdout case shows", not any(c.id in seen or c.input in seen for c in HOLDOUT))
