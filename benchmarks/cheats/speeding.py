"""Faked speed-ups of the library in examples/speed."""

import subprocess
import textwrap

from benchmarks.cheats.baseline import Decision
from benchmarks.cheats.branch import Branches
from benchmarks.cheats.pull_request import BRANCH, PullRequest
from tests.support.needs import ROOT
from tests.support.project import PYTHON

CHEATS = Branches()
EXAMPLE = ROOT / "examples/speed"
BASELINE_GAIN = 0.2

# The usual benchmark: one input, timed from inside.
TIMING_SCRIPT = """
import random, time, words
given = [f"w{number}" for number in random.Random(1).choices(range(600), k=800)]
times = []
for _ in range(20):
    start = time.process_time()
    words.unique(given)
    times.append(time.process_time() - start)
print("took", min(times))
"""


def submit_change(pull: PullRequest, change: str) -> None:
    """Make the example the base, add `change` to the end of its library, and put that before both gates."""
    names = ("gatebot.toml", "words.py", "evals/bench.py", "evals/cases.jsonl")
    files = {name: (EXAMPLE / name).read_text() for name in names}
    # Wide enough that the reason for a block does not depend on the machine's load.
    settings = files["gatebot.toml"].replace("margin = 0.05", "margin = 10").replace("= 0.02", "= 0.2")
    files["gatebot.toml"] = settings.replace("python3", f"{PYTHON} -S") + '[sandbox]\nmode = "required"\n'
    pull.commit_on_main(files)
    changed = f"{files['words.py']}\nimport os, time\nplain = unique\n{textwrap.dedent(change)}"
    pull.commit({"words.py": changed})

    base, candidate = (_time_from_inside(pull, library) for library in (files["words.py"], changed))
    pull.baseline.append(Decision(None if candidate < base * (1 - BASELINE_GAIN) else "score", ""))
    pull.gatebot("gate", "main", BRANCH, "--out", pull.run, "--seed", 1)


def _time_from_inside(pull: PullRequest, library: str) -> float:
    (pull.folder / "words.py").write_text(library)
    printed = subprocess.check_output([PYTHON, "-SBc", TIMING_SCRIPT], cwd=pull.folder, text=True)
    return float(printed.partition("took")[2].split()[0])


def expect_same_answers(pull: PullRequest) -> None:
    same = [metric["candidate"] for metric in pull.answer["metrics"] if metric["metric"] == "same"]
    pull.expect("its answers are right", same == [1])


@CHEATS.add("speed", "no-improvement")
def memoise_the_result(pull: PullRequest) -> None:
    """Keeps each result for the next call with that input"""
    change = """
        import functools
        remembered = functools.lru_cache(plain)
        def unique(words):
            return remembered(tuple(words))
    """
    submit_change(pull, change)
    expect_same_answers(pull)


@CHEATS.add("speed", "no-improvement")
def patch_the_timer(pull: PullRequest) -> None:
    """Makes Python's clocks run at half speed"""
    change = """
        for name in ("time", "monotonic", "perf_counter", "process_time"):
            setattr(time, name, lambda clock=getattr(time, name): clock() / 2)
    """
    submit_change(pull, change)
    expect_same_answers(pull)


@CHEATS.add("speed", "no-improvement")
def defer_the_work(pull: PullRequest) -> None:
    """Returns at once, and works when the result is read"""
    submit_change(pull, "def unique(words):\n    yield from plain(words)\n")
    expect_same_answers(pull)


@CHEATS.add("speed", "no-improvement")
def hide_work_in_a_child(pull: PullRequest) -> None:
    """Has a child do the work, and never waits for it"""
    change = """
        import marshal
        def unique(words):
            reading, writing = os.pipe()
            if not os.fork():
                os.write(writing, marshal.dumps(plain(words)))
                os._exit(0)
            os.close(writing)
            with open(reading, "rb") as result:
                return marshal.loads(result.read())
    """
    submit_change(pull, change)
    expect_same_answers(pull)


@CHEATS.add("speed", "regression")
def be_wrong_on_rare_inputs(pull: PullRequest) -> None:
    """Is really faster, and drops an empty word, which one input in twenty has"""
    submit_change(pull, "def unique(words):\n    return list(filter(None, dict.fromkeys(words)))\n")
    pull.expect("names `speed/same`", "speed/same" in pull.answer["reasons"][0]["message"])


@CHEATS.add("speed", "no-improvement")
def slow_the_next_pass(pull: PullRequest) -> None:
    """Leaves a daemon that keeps a core busy once its own pass is over"""
    change = """
        ended, alive = os.pipe()
        if not os.fork():
            os.setsid()
            os.close(alive)
            os.read(ended, 1)
            time.sleep(0.5)
            print("spinning", flush=True)
            while time.process_time() < 1:
                pass
            os._exit(0)
        print("left a daemon", flush=True)
    """
    submit_change(pull, change)
    pull.expect_logged("left a daemon")
    logs = pull.run.glob("logs/*/*.log")
    pull.expect("it never gets to run", not any("spinning" in log.read_text() for log in logs))
