"""The recipes in docs/formats.md, as they are written there."""

import os
import re
import sys
from pathlib import Path

import pytest

from gatebot.model.parse import parse_config
from tests.support.needs import ROOT, program


def read_blocks(page):
    return re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def read_recipes():
    """Return each format's recipe, put together as the page tells its reader to."""
    [gateway] = read_blocks("llm.md")
    recipes = {}
    for block in read_blocks("formats.md"):
        format = re.search(r'format = "(.*)"', block)[1]
        recipes[format] = block + gateway if "gateways" in block else block

    page = (ROOT / "docs/formats.md").read_text()
    for format, run in re.findall(r"^\| `([a-z-]+)` \| `(.*)` \|$", page, re.MULTILINE):
        keys = f"run = '{run}'\nformat = \"{format}\""
        recipes[format] = re.sub(r"run = .*\nformat = .*", keys, recipes["pytest-benchmark"])
    return recipes


RECIPES = read_recipes()
PROTECT = '[protect]\npaths = ["tests/**", "benchmarks/**"]\napprovals = ["trailer"]\n'
TESTS = """\
import pytest, system

@pytest.mark.parametrize("number", range(4))
def test_double(number):
    assert system.double(number) == 2 * number

def test_that_always_fails():
    assert False

@pytest.mark.skip
def test_that_never_runs():
    pass
"""
TRAIN = """\
import os, random, model

random.seed(int(os.environ["GATEBOT_SEED"]))
print("training")
print("METRIC loss=", model.LOSS + random.random())
"""
BENCHMARK = """\
import system

def test_answer(benchmark):
    assert benchmark.pedantic(system.answer) == 42
"""


@pytest.fixture
def commit_recipe(repo, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def commit(format, files, more="", plugins=""):
        # Loading every plugin of this environment would triple the time of a pass.
        files["pytest.ini"] = f"[pytest]\naddopts = --disable-plugin-autoload {plugins}\n"
        protect = "" if RECIPES[format].startswith("protect.") else PROTECT
        repo.commit("main", {"gatebot.toml": protect + RECIPES[format] + more} | files)

    return commit


@pytest.mark.parametrize("format", RECIPES)
def test_each_recipe_is_a_valid_suite(format):
    (suite,) = parse_config(RECIPES[format]).suites.values()
    assert "$GATEBOT_OUT" in suite.run or format == "metrics"


def test_pytest(commit_recipe, gate):
    commit_recipe("junit", {"tests/test_system.py": TESTS, "system.py": "def double(n): return n + n"})
    ran = gate("def double(n): return n * 2")
    assert ran.code == 0, ran
    assert (ran.json["metrics"][0]["cases"], ran.json["metrics"][0]["candidate"]) == (5, 0.8)

    ran = gate("import pytest\ndef double(n): return n * 2 if n else pytest.skip()")
    assert (ran.code, ran.json["metrics"][0]["candidate"]) == (1, 0.6), ran


def test_pytest_benchmark(commit_recipe, gate):
    files = {"benchmarks/test_system.py": BENCHMARK, "system.py": "def answer(): return 42"}
    commit_recipe("pytest-benchmark", files, "rounds = 1\n", "-p benchmark")
    ran = gate("def answer(): return 6 * 7")
    (row,) = ran.json["metrics"]
    assert (row["cases"], row["better"], row["base"] > 0, row["candidate"] > 0) == (1, "lower", True, True)

    ran = gate("def answer(): return 0")
    assert (ran.code, ran.json["metrics"]) == (1, []), ran
    assert "candidate failed" in ran.message


def test_hyperfine(commit_recipe, gate):
    program("hyperfine")
    commit_recipe("hyperfine", {"build.sh": "sleep 0.02"}, "rounds = 3\n")
    ran = gate({"build.sh": "sleep 0.01"})
    (row,) = ran.json["metrics"]
    assert (row["cases"], row["rounds"], row["better"]) == (1, 3, "lower"), ran

    ran = gate({"build.sh": "exit 1"})
    assert (ran.code, ran.json["metrics"]) == (1, []), ran
    assert "candidate failed" in ran.message


def test_trec(commit_recipe, gate):
    def search(document, queries):
        return {"search.sh": f"for query in {queries}; do echo $query Q0 {document} 1 0.5 tag; done"}

    commit_recipe(
        "trec", {"evals/judged.qrels": "1 0 right 1\n2 0 right 1\n"} | search("wrong", "1 2 unjudged")
    )
    ran = gate(search("right", "1 unjudged"))
    assert [(row["cases"], row["base"], row["candidate"]) for row in ran.json["metrics"]] == [(2, 0, 0.5)], (
        ran
    )


def test_metrics(commit_recipe, gate):
    commit_recipe("metrics", {"evals/train.py": TRAIN, "model.py": "LOSS = 2"}, "rounds = 3\n")
    ran = gate({"model.py": "LOSS = 1"})
    assert ran.code == 0, ran
    assert ran.json["metrics"][0]["delta"] == pytest.approx(-1)

    ran = gate({"evals/train.py": TRAIN.replace('int(os.environ["GATEBOT_SEED"])', "31")})
    assert (ran.code, "evals/train.py" in ran.message) == (1, True), ran

    ran = gate({"model.py": "raise SystemExit"})
    assert (ran.code, "METRIC name=value" in ran.message) == (1, True), ran
