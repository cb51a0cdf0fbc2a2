"""What a verdict says about time."""

import re
import textwrap

import pytest

from tests.support.needs import DATA, ROOT
from tests.support.project import PYTHON

TIMINGS = DATA / "one-round-timings"
EXAMPLE = ROOT / "examples/speed"


def test_a_gain_from_one_round_of_timings_is_doubted_in_the_headline(gatebot):
    result = gatebot("compare", TIMINGS / "monday.csv", TIMINGS / "tuesday.csv", "--scale", "log")
    assert "One round of timings cannot tell a gain from a quieter machine." in result.stdout.splitlines()[0]


@pytest.mark.parametrize(("speed_up", "is_doubted"), [(3, False), (900, True)])
def test_a_huge_self_reported_gain_is_doubted_in_the_headline(gatebot, tmp_path, speed_up, is_doubted):
    for name, divisor in (("base", 1), ("candidate", speed_up)):
        rows = [f"b{case},{number},{(case + 1) / divisor}\n" for case in range(8) for number in (1, 2, 3)]
        (tmp_path / f"{name}.csv").write_text("id,round,seconds\n" + "".join(rows))
    headline = gatebot("compare", "base.csv", "candidate.csv", "--scale", "log").stdout.splitlines()[0]
    assert headline.startswith("Pass:")
    assert ("too large to believe" in headline) == is_doubted
    assert "One round" not in headline


def test_the_example_shows_a_wrong_answer_and_what_a_pass_took(repo, gatebot, tmp_path):
    names = ("gatebot.toml", "words.py", "evals/bench.py", "evals/cases.jsonl")
    files = {name: (EXAMPLE / name).read_text() for name in names}
    assert textwrap.indent(files["gatebot.toml"], "   ") in (ROOT / "docs/speed.md").read_text()
    settings = (
        files["gatebot.toml"].replace("python3", f"{PYTHON} -S").replace("grader =", "rounds = 1\ngrader =")
    )
    repo.commit("main", files | {"gatebot.toml": settings})
    repo.commit("head", {"words.py": files["words.py"] + "def unique(words): return ['nonsense']"})

    result = gatebot("gate", "main", "head", "--out", tmp_path / "run", cwd=repo.path)
    page, comment = ((tmp_path / "run" / name).read_text() for name in ("report.html", "comment.md"))
    assert result.code == 1
    assert "speed/same failed: the answer differs from the base's" in result.stdout
    assert "nonsense" in page
    for view in (result.stdout, page, comment):
        assert re.search(r"A pass took: speed [\d.]+ s → [\d.]+ s", view)
