"""`gatebot history` measures each commit of a branch under the base's exam."""

import json

import pytest

from tests.support.counting import list_passes
from tests.support.project import commit_base, lines, system


def deltas(ran):
    return [round(step["metrics"][0]["delta"], 6) if step["metrics"] else None for step in ran.json["steps"]]


def test_it_audits_a_branch_that_was_made_without_gatebot(repo, loop, tmp_path):
    commit_base(repo)
    commits = [
        loop.commit(system("0.52"), "A little"),
        loop.commit({"evals/cases.jsonl": lines([{"id": "q0", "input": 0}])}, "Drop the hard cases"),
        loop.commit("raise SystemExit(3)", "Break it"),
        loop.commit(system("0.82"), "A lot"),
        loop.commit(system("0.8"), "Lose some"),
    ]
    ran = loop("history", "--json", "--out", tmp_path / "night")
    steps = ran.json["steps"]
    assert (ran.code, [step["commit"] for step in steps]) == (0, commits)
    assert deltas(ran) == [0.02, 0, None, 0.3, -0.02]
    assert [step["protected"] for step in steps] == [[], ["evals/cases.jsonl"], [], [], []]
    assert (steps[2]["crashed"], steps[2]["reasons"][0]["code"], steps[3]["against"]) == (
        True,
        "crash",
        commits[1],
    )
    (total,) = ran.json["totals"]
    assert (total["start"], total["end"], total["main_commits"]) == (0.5, pytest.approx(0.8), [commits[3]])
    assert len(list_passes(ran)) == 6  # each tree once
    assert (tmp_path / "night/history.html").exists()

    printed = loop("history").stdout
    assert "main/accuracy went from 0.500 to 0.800 on the visible cases, in 5 commits." in printed
    assert "Nothing is confirmed" in printed and "[touched the exam: evals/cases.jsonl]" in printed


def test_what_try_measured_runs_nothing_and_the_discarded_tries_show(repo, loop, tmp_path, monkeypatch):
    commit_base(repo)
    for score in (0.6, 0.3, 0.7, 0.65):
        loop.step(system(score), message=f"Score {score}")
    loop.step({"harness.py": ""}, message="Cheat")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another"))  # the record is the repository's
    ran = loop("history", "--json")
    assert (deltas(ran), list_passes(ran)) == ([0.1, 0.1], [])
    discarded = [(each["subject"], each["after"]) for each in ran.json["discarded"]]
    assert discarded == [("Score 0.3", 1), ("Score 0.65", 2), ("Cheat", 2)]
    assert len(list_passes(loop("history", "--json", "--no-cache"))) == 4


def test_a_record_counts_only_under_its_own_exam(repo, loop):
    commit_base(repo)
    loop.step(system("0.5 + i / 10"))
    repo.commit("main", {"evals/cases.jsonl": lines([{"id": f"q{i}", "input": i} for i in (1, 3)])})
    assert deltas(loop("history", "--json")) == [0.2]


def test_a_damaged_record_is_named_and_measured_again(repo, loop):
    commit_base(repo)
    loop.step(system("0.6"))
    (record,) = (repo.path / ".git/gatebot/steps").iterdir()
    record.write_text("{")
    ran = loop("history", "--json")
    assert deltas(ran) == [0.1] and "does not load" in ran.stderr and record.exists()


def test_a_night_that_kept_nothing_still_has_a_page(repo, loop, tmp_path):
    commit_base(repo)
    loop.step(system("0.4"))
    ran = loop("history", "--json", "--out", tmp_path / "night")
    assert (ran.code, ran.json["steps"], len(ran.json["discarded"])) == (0, [], 1)
    assert "Discarded tries" in (tmp_path / "night/history.html").read_text()


def test_the_confirmed_number_is_the_holdouts(repo, loop, monkeypatch):
    monkeypatch.setenv("GATEBOT_LEDGER_KEY", "the ledger's key")
    split = {f"q{i}": "visible" if i % 2 else "holdout" for i in range(40)}
    commit_base(
        repo,
        files={"evals/split.json": json.dumps(split)},
        cases=40,
        top="[confirm]",
        split="evals/split.json",
    )
    loop.step(system("0.6 + i / 200"))
    holdout = loop("gate", "--json").json["metrics"][0]["holdout"]
    assert holdout and loop("history", "--json").json["totals"][0]["holdout"] == holdout
    assert "Confirmed on the holdout for the head: +0." in loop("history").stdout


def test_a_subject_stays_text(repo, loop, tmp_path):
    commit_base(repo)
    loop.commit(system("0.6"), "<script>alert(1)</script> \x1b[31m ##[error]")
    printed = loop("history", "--out", tmp_path / "night").stdout
    assert "\x1b" not in printed and "##[error" not in printed
    assert "<script>alert" not in (tmp_path / "night/history.html").read_text()


def test_only_a_step_with_run_noise_shows_an_interval(repo, loop, tmp_path):
    commit_base(repo, system("0.1"), rounds=None)
    for score in ("0.1 + 0.1 * i", "0.1 + 0.1 * (7 - i)"):
        loop.commit(system(score))
    loop.step(system("2 + int(os.environ['GATEBOT_ROUND']) / 10"))
    printed = loop("history", "--out", tmp_path / "night").stdout
    steps = [line for line in printed.splitlines() if line.endswith("a step")]
    assert ["(" in line for line in steps] == [False, False, True]
    assert "no spread" not in (tmp_path / "night/history.html").read_text()
