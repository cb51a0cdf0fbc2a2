"""A repository with a real library, and two real changes to its source."""

import sys
from pathlib import Path

from benchmarks.harness import make_job
from tests.support.project import PYTHON, lines
from tests.support.repository import Repo

LIBRARY = "tomli==2.0.1"
PARSER = "tomli/_parser.py"
BENCHMARKS = [
    "integers",
    "floats",
    "booleans",
    "dates",
    "literals",
    "arrays",
    "tables",
    "inline",
    "dotted",
    "strings",
]
FASTER_BENCHMARK = "strings"

SUITE = """
[suites.{name}]
cases = "evals/cases.jsonl"
run = "{python} -S -m evals.workloads"
case_timeout = "5m"
grader = "same"
shards = {shards}
"""
METRIC = """
[suites.{name}.metrics.{metric}]
goal = "improve"
scale = "log"
claim = "panel"
each = "id"
min_gain = 0.02
margin = 0.05
"""
# Timed passes run one at a time. Counted ones need not.
SUITES = {"clocks": (("wall_seconds", "cpu_seconds"), 1), "counts": (("instructions",), 2)}

END_OF_STRING_LOOP = "        pos += 1\n\n\ndef parse_value("
SKIP_PLAIN_CHARACTERS = r"""        pos = PLAIN_CHARACTERS(src, pos + 1).end()


PLAIN_CHARACTERS = __import__("re").compile(r"[ !#-Z^-~]*").match


def parse_value("""


def build(folder: Path) -> None:
    """Write a repository with the branches `main`, `no-op` and `faster`."""
    site = folder / "site"
    make_job(
        sys.executable, "-m", "pip", "install", "--no-deps", "--target", str(site), LIBRARY, cwd=folder
    )()
    files = {str(path.relative_to(site)): path.read_text() for path in site.glob("tomli/*.py")}
    files["evals/workloads.py"] = Path(__file__).with_name("workloads.py").read_text()
    files["evals/cases.jsonl"] = lines({"id": name, "input": None} for name in BENCHMARKS)
    files["gatebot.toml"] = _write_configuration()
    parser = files[PARSER]
    assert END_OF_STRING_LOOP in parser

    repo = Repo(folder / "repo")
    repo.commit("main", files)
    repo.commit("no-op", {PARSER: parser.replace("start_pos", "first").replace("error_on", "illegal")})
    repo.commit("faster", {PARSER: parser.replace(END_OF_STRING_LOOP, SKIP_PLAIN_CHARACTERS)})


def _write_configuration() -> str:
    text = f'setup = "{PYTHON} -m compileall -q ."\n[protect]\npaths = ["evals/**"]\n[sandbox]\nmode = "required"\n'
    for name, (metrics, shards) in SUITES.items():
        text += SUITE.format(name=name, python=PYTHON, shards=shards)
        text += "".join(METRIC.format(name=name, metric=metric) for metric in metrics)
    return text
