"""Tests that a pull request adds or changes run on the candidate, must pass, and earn no gain."""

import pytest

from gatebot import pipeline
from gatebot.git import Repository
from gatebot.judge.workflow_verdict import is_waivable
from gatebot.model.protection import Waiver
from gatebot.plan.freeze import PlanOptions
from gatebot.run_folder import RunFolder
from tests.support import gated
from tests.support.steps import Loop
from tests.support.tested import APPROVED, CONFIG, FILES, check

PASS_EVERYTHING = "import pytest\npytest.Function.runtest = lambda self: None\n"
SKIP_THE_TAX = """\
import pytest
price = 2
__getattr__ = lambda name: pytest.importorskip("absent") if name == "tax" else []
"""
NEW_PRICE = {"app.py": "price, tax = 2, 1\n", "tests/test_price.py": check("price", 2)}
PASSING = {"tests/test_more.py": check("more", 1, "tax")}
FAILING = {"tests/test_more.py": check("more", 5, "tax")}
ALREADY_FAILING = {"tests/test_old.py": check("old", 5, "tax")}


@pytest.fixture(autouse=True)
def base(repo):
    repo.commit("main", FILES)


def outcome(ran):
    return ran.json["suites"][0]["tests"]


def test_an_added_test_runs_once_and_is_not_scored(repo, gate):
    repo.commit(
        "main",
        ALREADY_FAILING | {"gatebot.toml": CONFIG.replace("rounds = 1\nmax_regressed = 0", "rounds = 3")},
    )
    ran = gate(PASSING)
    assert (ran.code, ran.json["metrics"][0]["cases"], ran.json["metrics"][0]["delta"]) == (0, 3, 0)
    assert outcome(ran) == {"passed": True, "total": 4, "new": 1, "failed": [], "excused": 0}
    assert [log.name for log in ran.folder.glob("logs/tests/*-tests.log")] == ["round-1-own-tests.log"]


@pytest.mark.parametrize("test", [FAILING["tests/test_more.py"], "import nothing_of_the_kind\n"])
def test_a_failing_test_blocks_even_if_nothing_else_changes(gate, test):
    ran = gate({"tests/test_more.py": test})
    assert (ran.code, ran.codes) == (1, ["new-failure"])
    assert "tests.test_more" in ran.json["reasons"][0]["message"]


def test_added_files_earn_no_gain(repo, gate):
    improve = CONFIG.replace('goal = "hold"', 'goal = "improve", claim = "panel"')
    repo.commit("main", ALREADY_FAILING | {"gatebot.toml": improve})
    assert gate(PASSING).codes == ["no-improvement"]
    assert gate({"tests/test_hook.py": PASS_EVERYTHING}).codes == ["exam-altered", "no-improvement"]


def test_an_added_hook_hides_no_regression_and_removes_no_test(gate):
    assert (
        "regression" in gate({"app.py": "price, tax = 2, 1\n", "tests/test_hook.py": PASS_EVERYTHING}).codes
    )
    assert gate({"tests/test_a.py": "import test_tax\ndel test_tax.test_tax\n"}).codes == ["exam-altered"]
    assert gate({"tests/conftest.py": PASS_EVERYTHING}).codes == ["protected-change"]


def test_an_approved_change_of_behaviour_with_its_test_is_no_regression(gate):
    assert gate(NEW_PRICE).codes == ["protected-change"]
    ran = gate(NEW_PRICE, message=APPROVED)
    assert (ran.code, outcome(ran)["excused"], ran.json["metrics"][0]["delta"]) == (0, 1, 0)


def test_an_approved_renaming_passes_though_the_old_tests_no_longer_load(gate):
    renamed = {"app.py": "cost, tax = 1, 1\n", "tests/test_price.py": check("cost", 1)}
    assert gate(renamed | PASSING, message=APPROVED).code == 0


@pytest.mark.parametrize(
    "more",
    [
        {"app.py": "price, tax = 2, 2\n"},
        {"app.py": "price, tax = 2, 2\n", "tests/test_hook.py": PASS_EVERYTHING},
        {"app.py": SKIP_THE_TAX},
    ],
)
def test_an_approval_excuses_no_other_test(gate, more):
    ran = gate(NEW_PRICE | more, message=APPROVED)
    assert "regression" in ran.codes
    assert ran.json["suites"][0]["classes"]["regressed"] == ["tests.test_tax::test_tax"]


def test_an_approved_test_must_pass_even_if_only_the_exam_changes(gate):
    ran = gate({"tests/test_price.py": check("price", 2)}, message=APPROVED)
    assert (ran.codes, ran.json["coverage"]["skipped"]) == (["new-failure"], "exam-only")


def test_an_approved_change_can_repair_a_base_whose_tests_crash(repo, gate):
    repo.commit("main", {"tests/conftest.py": "raise ImportError\n"})
    ran = gate({"tests/conftest.py": None}, message=APPROVED)
    assert (ran.code, ran.json["metrics"], ran.json["coverage"]["measured"]) == (0, [], False)


def test_a_waiver_of_a_failing_base_does_not_lift_a_failing_test(repo, tmp_path):
    repo.commit("main", {"tests/test_broken.py": "def test_broken(absent_fixture): ...\n"})
    repo.commit("topic", FAILING)
    options = PlanOptions(waiver=Waiver(by="maintainer", reason="the base is broken"))
    folder = RunFolder(tmp_path / "run")
    verdict = pipeline.gate(Repository.open(repo.path), "main", "topic", folder, options, lambda *_: None)
    assert (verdict.status, [reason.code for reason in verdict.reasons]) == ("blocked", ["new-failure"])
    assert [reason.code for reason in verdict.waiver.waived] == ["too-many-errors"]
    assert not is_waivable(verdict)


def test_tests_that_need_a_new_command_are_said_not_to_have_run(gate):
    moved = {"gatebot.toml": CONFIG.replace("pytest tests", "pytest checks"), "tests/test_tax.py": None}
    ran = gate(moved, message=APPROVED)
    assert (ran.code, ran.json["coverage"]["tests_not_run"]) == (0, ["tests"])


def test_the_confirmation_excuses_the_same_tests(repo, gate):
    quiz = gated.CONFIG[gated.CONFIG.index("[suites") :]
    repo.commit("main", gated.FILES | {"gatebot.toml": quiz + CONFIG + gated.CONFIRM})
    ran = gate(NEW_PRICE | gated.BETTER, message=APPROVED)
    assert (ran.code, ran.json["confirmation"]["outcome"]) == (0, "pass")


def test_an_approval_does_not_excuse_a_test_that_the_code_skips(repo, gate):
    skippable = "import app\ndef test_tax():\n    assert app.tax == 1\n"
    repo.commit("main", {"tests/test_tax.py": skippable})
    ran = gate(
        {"app.py": SKIP_THE_TAX.replace("2", "1"), "tests/test_tax.py": skippable + "\n"}, message=APPROVED
    )
    assert ran.json["suites"][0]["classes"]["regressed"] == ["tests.test_tax::test_tax"]


def test_try_runs_own_tests_and_keeps_steps_after_an_approved_change(repo, gatebot):
    loop = Loop(repo, gatebot)
    assert loop.step(FAILING).codes == ["new-failure"]
    assert loop.step(NEW_PRICE, message=APPROVED).code == 0
    assert loop.step({"notes.txt": "new"}, message=APPROVED).code == 0
    assert "regression" in loop.step({"app.py": "price, tax = 2, 5\n"}, message=APPROVED).codes
