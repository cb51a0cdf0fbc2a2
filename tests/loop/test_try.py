"""`gatebot try` keeps or discards one step, and claims nothing."""

import json
import re

import numpy as np
import pytest

from gatebot.judge.terms import build_suite_terms, relax_for_step
from gatebot.judge.trial import Trial
from gatebot.model.results import Pass
from gatebot.model.suite import Suite
from tests.support.counting import list_passes
from tests.support.project import answering, commit_base, lines, system

TWO_METRICS = {"accuracy": {"goal": "improve", "margin": 0.01}, "recall": {"goal": "hold", "margin": 0.05}}


def scoring(accuracy, recall):
    return answering(f'{{"scores": {{"accuracy": {accuracy}, "recall": {recall}}}}}')


def test_any_gain_is_kept_though_the_gate_would_call_it_chance(repo, loop):
    commit_base(repo, metrics={"accuracy": {"goal": "improve", "margin": 0.01, "min_gain": 0.1}})
    ran = loop.step(system("0.6 if i == 3 else 0.5"))
    assert (ran.code, ran.json["step"]["decision"]) == (0, "keep")
    assert "gate the whole branch" in ran.json["step"]["next"]
    assert loop("gate", "--json").codes == ["no-improvement"]


def test_a_step_is_compared_with_its_parent_and_names_the_cases_that_got_worse(repo, loop):
    commit_base(repo)
    loop.step(system("0.8"))
    ran = loop.step(system("0.6 if i == 2 else 0.8"))
    assert (ran.code, ran.json["step"]["decision"], ran.json["metrics"][0]["base"]) == (1, "discard", 0.8)
    assert ran.json["step"]["worse"] == [
        {"suite": "main", "metric": "accuracy", "id": "q2", "base": 0.8, "candidate": 0.6}
    ]
    assert "Discard this commit" in ran.json["step"]["next"] and not ran.json["promising"]


@pytest.mark.parametrize("rounds", [1, 15])
def test_a_discarded_step_runs_one_pass(repo, loop, rounds):
    commit_base(repo, rounds=rounds)
    loop.step(system("0.6"))
    assert list_passes(loop.step(system("0.4 + i / 100"))) == ["candidate"]
    assert list_passes(loop.step({"notes": ""})) == ["candidate"]
    kept = loop.step(system("0.7"))
    assert (kept.code, list_passes(kept)) == (0, ["candidate"] * min(rounds, 2))
    assert "base" in list_passes(loop.step({"notes": ""}, "--no-cache"))


def test_a_lucky_pass_of_a_step_that_brings_noise_is_not_believed(repo, loop):
    commit_base(repo, rounds=15)
    loop.step(system("0.6"))
    assert loop.step(system("0.61 if os.environ['GATEBOT_ROUND'] == '1' else 0.3")).code == 1


def test_guards_hold_against_the_base_too(repo, loop):
    commit_base(repo, scoring(0.5, 0.9), metrics=TWO_METRICS)
    assert loop.step(scoring(0.6, 0.86)).code == 0
    ran = loop.step(scoring(0.7, 0.82))
    assert ran.codes == ["regression"] and "since the start of the branch" in ran.message
    assert loop.step(scoring(0.7, 0.85)).code == 0


def test_a_step_that_touches_the_exam_or_crashes_is_discarded(repo, loop):
    commit_base(repo)
    ran = loop.step({"evals/cases.jsonl": lines([{"id": "q0", "input": 0}])})
    assert (ran.codes, list_passes(ran)) == (["protected-change"], [])
    assert "they are the exam" in ran.json["step"]["next"]
    ran = loop.step("raise SystemExit(3)")
    assert (ran.code, ran.codes) == (1, ["crash"]) and "the run folder is" in ran.stderr


def test_a_parent_that_does_not_run_decides_nothing(repo, loop):
    commit_base(repo)
    loop.commit("raise SystemExit(3)")
    ran = loop.step(system("0.9"))
    assert (ran.code, ran.json["step"]["decision"]) == (2, "undecided")
    assert "The commit before this one does not run" in ran.json["step"]["next"]


def test_a_branch_that_needs_a_rebase_loses_no_step(repo, loop):
    commit_base(repo)
    loop.commit(system("0.6"))
    repo.commit("main", {"system.py": system("0.55")})
    ran = loop.step(system("0.9"))
    assert (ran.code, ran.codes, ran.json["step"]["decision"]) == (2, ["merge-conflict"], "undecided")
    assert "Rebase the branch" in ran.json["step"]["next"]


def test_without_a_suite_no_step_is_kept(repo, loop):
    repo.commit("main", {"gatebot.toml": '[protect]\npaths = ["evals/**"]\n'})
    ran = loop.step(system("0.9"))
    assert (ran.code, ran.codes) == (2, ["no-suites"])


def test_nothing_committed_is_no_discard(repo, gatebot):
    commit_base(repo)
    ran = gatebot("try", "main", "main", "--json", cwd=repo.path)
    assert (ran.code, ran.codes) == (2, ["usage"])


def test_it_spends_no_holdout_and_becomes_no_evidence(repo, loop, gatebot, tmp_path, monkeypatch):
    monkeypatch.setenv("GATEBOT_LEDGER_KEY", "the ledger's key")
    split = {f"q{i}": "visible" if i < 10 else "holdout" for i in range(20)}
    commit_base(
        repo,
        files={"evals/split.json": json.dumps(split)},
        cases=20,
        top="[confirm]",
        split="evals/split.json",
    )
    ran = loop.step(
        system("0.9", "assert 'q15' not in open(os.environ['GATEBOT_CASES']).read()"),
        "--out",
        tmp_path / "run",
    )
    assert (ran.code, ran.json["confirmation"]) == (0, None)
    assert "gatebot/ledger" not in repo.git("branch")
    assert (tmp_path / "run/report.html").exists()
    made = gatebot(
        "release", "create", tmp_path / "run", "--out", tmp_path / "a.json", "--json", cwd=repo.path
    )
    assert made.codes == ["not-releasable"]
    assert gatebot("freshness", tmp_path / "run", "--against", "main", "--json", cwd=repo.path).codes == [
        "no-evidence"
    ]


def test_the_terminal_says_keep_or_discard_first(repo, loop):
    commit_base(repo)
    loop.commit(system("0.9"))
    assert loop("try").stdout.startswith(
        "Keep: main/accuracy improved from 0.500 to 0.900. That is against its parent"
    )
    loop.commit(system("0.1"))
    printed = loop("try").stdout
    assert printed.startswith("Discard: main/accuracy got worse") and "Got worse: q0, q1" in printed


def test_a_step_that_touches_the_exam_is_shown_no_way_to_approve_it(repo, loop, tmp_path):
    commit_base(repo)
    loop.commit({"harness.py": ""})
    printed = loop("try", "--out", tmp_path / "run").stdout
    assert printed.startswith("Discard: The branch changes 1 protected file: harness.py.")
    assert printed.count("never edit them") == 1
    (reason,) = loop("try", "--json").json["reasons"]
    for shown in (printed, str(reason), *read_views(tmp_path / "run")):
        assert "approv" not in shown.lower() and "Eval-Change" not in shown
    assert "Eval-Change" in loop("gate").stdout


def read_views(folder):
    return [(folder / "comment.md").read_text(), (folder / "report.html").read_text().partition("<main>")[2]]


def test_a_step_speaks_of_no_claim_and_of_noise_only_if_it_has_some(repo, loop, tmp_path):
    commit_base(repo, scoring(0.5, 0.5), metrics=TWO_METRICS, rounds=None, cases=120)
    loop.commit(scoring(0.55, 0.48))
    loop.commit(scoring(0.6, 0.47))
    printed = loop("try", "--out", tmp_path / "run").stdout
    assert "improved (target" in printed and ", q9 and more\n" in printed and "no spread" not in printed
    assert "main/recall over the whole branch: -0.030 in all since" in printed
    assert "it may be 0.05 worse than there, so 0.020 is left to lose" in printed
    for shown in (printed, *read_views(tmp_path / "run")):
        assert not re.search(
            r"[Vv]alid until|must (improve|hold)|panel claim|(beyond|within) (its )?noise", shown
        )
    loop.commit(scoring("0.9 + int(os.environ['GATEBOT_ROUND']) / 100", 0.47))
    printed = loop("try").stdout
    assert "beyond noise" in printed and "0.470 → 0.470  no change" in printed


def simulate_step(chance, gain):
    """Whether a step with this true gain is kept, and its rounds. One round's mean has an SD of 0.01."""
    suite = Suite(run="true", metrics={"m": {"goal": "improve", "margin": 0.01}})
    ids = [str(number) for number in range(50)]
    trial = Trial([relax_for_step(build_suite_terms("s", suite, suite.metrics, ids), suite)])
    while judged := trial.next_suite():
        judged.add(
            *(Pass(ids=ids, scores={"m": chance.normal(mean, 0.05, 50).tolist()}) for mean in (0, gain))
        )
    return not trial.cannot_pass(), trial.suites[0].rounds


def test_under_noise_it_keeps_what_is_likely_better():
    chance = np.random.default_rng(0)
    kept = {
        gain: np.mean([simulate_step(chance, gain)[0] for _ in range(150)]) for gain in (-0.015, 0, 0.015)
    }
    assert kept[-0.015] < 0.02 and 0.08 < kept[0] < 0.25 and kept[0.015] > 0.85


def test_under_noise_a_clear_loss_stops_at_once():
    chance = np.random.default_rng(0)
    assert {simulate_step(chance, -0.1) for _ in range(20)} == {(False, 1)}
