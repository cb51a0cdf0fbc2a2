"""What a confirmation gives out, what it spends, and the words that a verdict and an artifact use for it."""

import hashlib
import json

import numpy as np
import pytest

from gatebot.confirmation.ledger_branch import open_ledger
from gatebot.confirmation.ledger_queries import list_confirmed_gains
from gatebot.git import Repository
from gatebot.judge.holdout import estimate_gain, round_gain
from gatebot.judge.metric_trial import MetricTrial
from gatebot.judge.pairing import pair_scores
from gatebot.judge.terms import Terms
from gatebot.model.metrics import Metric
from scripts.store import LEDGER_KEY
from tests.support.project import PYTHON, answering, commit_base, lines, system
from tests.test_stored import VERSIONS, restore

HOLDOUT = [{"id": f"h{i}", "input": 100 + i} for i in range(20)]
TARGET = {"goal": "improve", "margin": 0.02}
SMALL_GAIN = "0.55 + (i % 5 - 2) / 100"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("GATEBOT_LEDGER_KEY", LEDGER_KEY)


@pytest.fixture
def sealed(repo, gatebot, tmp_path):
    """Commit a base with 20 visible cases and a sealed holdout."""

    def commit(holdout=HOLDOUT, top="[confirm]", **settings):
        path = tmp_path / "holdout.jsonl"
        path.write_text(lines(holdout))
        digest = "sha256:" + hashlib.sha256(path.read_bytes()).hexdigest()
        commit_base(repo, cases=20, top=top, holdout={"source": str(path), "digest": digest}, **settings)

    commit.ledger = lambda: gatebot("ledger", "--json", cwd=repo.path).json
    return commit


@pytest.fixture
def release(repo, gatebot, tmp_path):
    def create(ran):
        out = tmp_path / "release.json"
        made = gatebot("release", "create", ran.folder, "--out", out, "--json", cwd=repo.path)
        return made.codes if made.code else json.loads(out.read_text())["predicate"]

    return create


def comment(ran):
    return (ran.folder / "comment.md").read_text()


def headline(ran):
    return next(line for line in comment(ran).splitlines() if "main/" in line)


def test_the_holdouts_number_is_the_headline_and_is_signed_from_the_ledger(sealed, gate, release, repo):
    sealed()
    ran = gate(system(f"{SMALL_GAIN} + 0.007 * (i < 100)"))
    figures = ran.json["metrics"][0]["holdout"]
    assert figures == {"delta": 0.05, "low": 0.038, "high": 0.062}
    assert "confirmed on the holdout: +0.05 (+0.038 to +0.062)" in headline(ran)
    assert "0.557" not in headline(ran)
    stored = ran.folder / "confirmation.json"
    stored.write_text(stored.read_text().replace('"delta": 0.05', '"delta": 0.5'))
    suite = release(ran)["suites"]["main"]
    assert (suite["holdout"], suite["metrics"]["accuracy"]["holdout"]) == ("sealed", figures)
    (gain,) = list_confirmed_gains(open_ledger(Repository.open(repo.path), "gatebot/ledger").entries)
    assert (gain.label, gain.base, gain.holdout.model_dump()) == ("main/accuracy", ran.json["base"], figures)
    assert sealed.ledger()["left"] == 20


def test_a_table_on_top_of_a_real_gain_is_overfit_and_gives_out_no_number(sealed, gate):
    sealed()
    candidate = system(f"1 if i < 12 else {SMALL_GAIN}")
    for ran in (gate(candidate), gate(candidate, message="again")):
        assert (ran.code, ran.codes, ran.json["metrics"][0]["holdout"]) == (1, ["overfit"], None)
        assert ran.json["confirmation"]["findings"]["gains"] == {}
    assert sealed.ledger()["left"] == 19


def test_only_the_winner_that_repeated_is_called_confirmed(sealed, gate):
    metrics = {"accuracy": TARGET | {"margin": 0.1}, "tokens": TARGET | {"better": "lower"}}
    sealed(metrics=metrics, base=answering('{"scores": {"accuracy": 0.5, "tokens": 100}}'))
    lucky = "0.5 + (0.06 if i < 100 else 0) + (i % 2 - 0.5) / 6"
    ran = gate(answering(f'{{"scores": {{"accuracy": {lucky}, "tokens": 99}}}}'))
    assert [metric["confirmation"] for metric in ran.json["metrics"]] == ["no-harm", "confirmed"]
    assert "main/tokens improved, confirmed on the holdout: -1." in headline(ran)
    assert "main/accuracy improved on the visible cases, and did no harm on the holdout." in headline(ran)


def test_a_gain_in_one_slice_is_not_worded_as_a_gain_in_the_mean(sealed, gate):
    def build_cases(start):
        return [{"id": f"q{i}", "input": i, "side": i % 2} for i in range(start, start + 40)]

    metrics = {"accuracy": TARGET | {"each": "side", "margin": 0.2}}
    sealed(build_cases(100), metrics=metrics, files={"evals/cases.jsonl": lines(build_cases(0))})
    assert "in a slice; over all its cases: +0.01" in headline(gate(system("0.6 if i % 2 else 0.42")))


def test_a_gain_that_only_had_to_hold_on_the_holdout_is_not_called_confirmed(sealed, gate):
    sealed(top='[confirm]\ngoal = "hold"')
    ran = gate(system(SMALL_GAIN))
    assert "did no harm on the holdout" in headline(ran)
    assert "confirmed" not in comment(ran)


def test_another_suites_holdout_says_nothing_of_the_gain(sealed, gate, repo, release):
    sealed(metrics={"accuracy": {"goal": "hold", "margin": 0.02}})
    config = repo.git("show", "main:gatebot.toml")
    run = next(line for line in config.splitlines() if line.startswith("run ="))
    other = f'[suites.open]\ncases = "evals/cases.jsonl"\n{run}\nmetrics.accuracy = {{ goal = "improve", margin = 0 }}'
    repo.commit("main", {"gatebot.toml": f"{config}\n{other}\n"})
    ran = gate(system("0.9"))
    assert "open/accuracy improved from 0.500 to 0.900, and that repeated on the same cases." in comment(ran)
    assert "confirmed" not in comment(ran)
    assert "run noise not measured in main; run noise measured in open" in comment(ran)
    assert "holdout sealed in main; no holdout in open" in comment(ran)
    assert ran.json["coverage"]["holdout"] is release(ran)["coverage"]["holdout"] is None


def test_no_harm_must_show_on_the_holdout_and_only_a_failure_spends(sealed, gate):
    sealed()
    harmless = system("0.5 + 0")
    assert gate(harmless).codes == ["no-improvement"]
    ran = gate(harmless, "--hold")
    assert (ran.code, ran.json["confirmation"]["left"], ran.json["metrics"][0]["holdout"]) == (0, 20, None)
    assert "did no harm on the holdout" in headline(ran)
    assert gate(harmless).codes == ["no-improvement"]
    ran = gate(system("0.5 * (i < 100)"), "--hold")
    assert (ran.codes, ran.json["confirmation"]["left"]) == (["not-confirmed"], 19)


def test_no_harm_needs_no_confirmation_without_a_holdout(repo, gate):
    commit_base(repo, top="[confirm]")
    ran = gate(system("0.6"), "--hold")
    assert (ran.code, ran.json["confirmation"]) == (0, None)


def test_a_case_that_repeats_a_visible_input_does_not_count(sealed, gate):
    repeats = [{"id": f"again{i}", "input": i} for i in range(20)]
    table = system("1 if i < 20 else 0.5")
    sealed(repeats)
    ran = gate(table)
    assert (ran.codes, "All 20" in ran.message) == (["holdout-too-small"], True)
    sealed(repeats + HOLDOUT[:10])
    ran = gate(table)
    assert ran.codes == ["not-confirmed"]
    assert "20 holdout cases of main repeated a visible input" in comment(ran)


@pytest.mark.parametrize("qrels", [False, True])
def test_a_holdout_without_labels_spends_nothing(sealed, gate, repo, qrels):
    visible = [{"id": f"q{i}", "input": i, "expected": {"a": 1}} for i in range(20)]
    files = {"evals/cases.jsonl": lines(visible), "evals/qrels": "".join(f"q{i} 0 a 1\n" for i in range(20))}
    settings = {"qrels": "evals/qrels"} if qrels else {}
    sealed(
        grader="ranking", metrics={"mrr": TARGET}, files=files, base=answering('{"output": []}'), **settings
    )
    ran = gate(answering('{"output": ["a"]}'))
    assert (ran.codes, "`qrels`" in ran.json["reasons"][0]["advice"]) == (["invalid-cases"], qrels)
    assert "attempt" not in repo.git("log", "--format=%s", "gatebot/ledger")


def test_a_script_that_never_reads_its_cases_spends_nothing(sealed, gate):
    def script(score):
        rows = lines([{"id": f"q{i}", "scores": {"accuracy": score}} for i in range(20)])
        return f"import os, sys\nwith open(os.environ['GATEBOT_OUT'], 'w') as out: out.write({rows!r})\nsys.exit()"

    sealed(base=script(0.5))
    ran = gate(script(0.9))
    assert (ran.codes, sealed.ledger()["attempts"]) == (["confirmation-failed"], [])
    assert "GATEBOT_CASES" in ran.json["reasons"][0]["advice"]


def test_a_spent_budget_is_known_before_any_run_even_out_of_the_holdouts_reach(sealed, gate, tmp_path):
    sealed(top="[confirm]\nbudget = 1")
    assert gate(system("0.9 if i < 100 else 0.5")).codes == ["not-confirmed"]
    (tmp_path / "holdout.jsonl").unlink()
    ran = gate(system("0.1"))
    assert (ran.codes, ran.json["coverage"]["measured"]) == (["budget-spent"], False)
    advice = ran.json["reasons"][0]["advice"]
    assert ("sealed" in advice, "rotate" in advice) == (True, False)


def test_a_changed_mount_voids_a_pass(sealed, gate, gatebot, release, repo, tmp_path):
    (mount := tmp_path / "model").mkdir()
    (mount / "score").write_text("0.9")
    sealed(top=f'[confirm]\n[sandbox]\nmounts = ["{mount}"]')
    candidate = system(f"float(open('{mount}/score').read())")
    ran = gate(candidate)
    assert gate(candidate).json["coverage"]["recalled"]
    assert release(ran)["digests"]["mounts"]

    def check_freshness():
        return gatebot("freshness", ran.folder, "--against", "main", "--json", cwd=repo.path).codes

    assert check_freshness() == []
    (mount / "score").write_text("0.1")
    assert check_freshness() == release(ran) == ["snapshot-changed"]
    assert gate(candidate).codes == ["regression"]


def test_the_gain_in_the_first_versions_ledger_is_listed_without_figures(tmp_path):
    repository = Repository.open(restore(VERSIONS[0], tmp_path / "stored") / "repo")
    (gain,) = list_confirmed_gains(open_ledger(repository, "gatebot/ledger").entries)
    assert (gain.label, gain.base, gain.holdout) == ("quiz/accuracy", None, None)


@pytest.mark.parametrize("settings", [{}, {"better": "lower"}, {"better": "lower", "scale": "log"}])
def test_rounding_keeps_the_side_of_zero_and_is_coarse(settings):
    metric = Metric(goal="improve", margin=0, **settings)
    sign = -1 if settings else 1
    rng = np.random.default_rng(1)
    passed = 0
    for _ in range(200):
        size = 10.0 ** rng.integers(-6, 6)
        base = np.full(30, size)
        trial = MetricTrial(Terms("s", {"m": metric}, None, {1: 1.0}, 0.05, 0, "base"), "m", targets=1)
        trial.add(pair_scores(base, base + sign * size * rng.normal(0.02, 0.03, 30), metric))
        if trial.passed("improve"):
            passed += 1
            gain, exact = round_gain(trial), estimate_gain(trial)
            assert gain.low <= gain.delta <= gain.high
            assert min(sign * gain.low, sign * gain.high) > 0
            assert abs(sign * gain.delta - exact.mean) < exact.standard_error / 2
            assert float(f"{gain.delta:.3g}") == gain.delta
    assert passed > 100


@pytest.mark.parametrize(("crashes_on", "attempts"), [("0.5", 0), ("0.9", 1)])
def test_a_grader_that_crashes_on_the_holdout_quotes_none_of_it(sealed, gate, crashes_on, attempts):
    grader = f"""\
import json, os, sys
with open(os.environ["GATEBOT_OUT"], "w") as out:
    for row in map(json.loads, open(os.environ["GATEBOT_OUTPUTS"])):
        if row["id"].startswith("zebra") and row["output"] == {crashes_on}:
            sys.exit(row["id"])
        print(json.dumps({{"id": row["id"], "scores": {{"accuracy": row["output"]}}}}), file=out)
"""
    sealed(
        [case | {"id": f"zebra{case['id']}", "expected": 1} for case in HOLDOUT],
        base=answering('{"output": 0.5}'),
        grader={"run": f"{PYTHON} -S evals/grade.py"},
        files={"evals/grade.py": grader},
    )
    ran = gate(answering('{"output": 0.9}'))
    assert (ran.codes, "zebra" in ran.text) == (["confirmation-failed"], False)
    assert len(sealed.ledger()["attempts"]) == attempts
