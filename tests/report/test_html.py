"""What report.html says. test_browser.py has how it behaves."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.report import html, plots, scores, wording
from tests.report.verdicts import KINDS, metric
from tests.support.pages import rows, section, words
from tests.support.project import answering, commit_base, lines, system

FLOATS = st.floats(allow_nan=False, allow_infinity=False)


def page_of(ran):
    return (ran.folder / "report.html").read_text()


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_verdict_has_its_reasons_and_digests(kind):
    verdict = KINDS[kind]
    shown = words(html.render(verdict, {}))
    expected = [
        wording.format_headline(verdict),
        *wording.describe_coverage(verdict),
        verdict.head,
        verdict.digests.results,
    ]
    expected += [text for reason in verdict.reasons for text in (reason.code, reason.message)]
    expected += [error.message for suite in verdict.suites for error in suite.errors]
    expected += [part for way in wording.list_ways_to_approve(verdict) for part in way.parts]
    assert [text for text in expected if text and text not in shown] == []


def test_rounds_and_cases_are_the_stored_scores_of_every_shard(repo, gate):
    commit_base(repo, rounds=3, shards=2, cases=4)
    page = page_of(gate(system("0.5 + (i - 1) / 10 * int(os.environ['GATEBOT_ROUND'])")))
    assert rows(section(page, "metrics")) == [
        [str(n), "0.500", mean] for n, mean in enumerate(["0.550", "0.600", "0.650"], 1)
    ]
    assert sorted(rows(section(page, "cases"))) == [
        ["q0", "0.500", "0.300", "-0.200"],
        ["q1", "0.500", "0.500", "0"],
        ["q2", "0.500", "0.700", "+0.200"],
        ["q3", "0.500", "0.900", "+0.400"],
    ]


def test_lower_is_better_on_the_log_scale_and_an_error_takes_the_worst_score(repo, gate):
    asked = {"goal": "hold", "margin": 0.05, "better": "lower", "scale": "log", "worst": 400}
    commit_base(repo, system("100"), cases=3, metrics={"accuracy": asked})
    cases = section(page_of(gate(answering("[{'scores': {'accuracy': 10}}, None, None][i]"))), "cases")
    assert rows(cases)[0::2] == [
        ["q1 errored in the candidate", "100", "400", "+300%"],
        ["q0", "100", "10", "-90%"],
    ]
    assert '<tr class="better"><th scope="row">q0' in cases


def test_a_guard_that_passed_early_is_shown_over_all_the_rounds(repo, gate):
    row = "{'scores': {'early': %s, 'late': %s}}"
    metrics = {name: {"goal": "hold", "margin": 0.01} for name in ("early", "late")}
    commit_base(repo, answering(row % (0.5, 0.5)), cases=2, rounds=10, metrics=metrics)
    ran = gate(
        answering(
            row % ("0.9 if n < 4 else 0", "0.3 if n == 2 else 0.9"), "n = int(os.environ['GATEBOT_ROUND'])"
        )
    )
    assert (ran.code, [metric["rounds"] for metric in ran.json["metrics"]]) == (1, [10, 10])
    assert rows(section(page_of(ran), "cases"))[0] == ["q0", "0.500", "0.270", "-0.230"]


def test_the_holdout_leaves_no_trace_and_a_recalled_verdict_says_what_it_lacks(repo, gate, gatebot, tmp_path):
    cases = [{"id": f"q{i}", "input": i} for i in range(8)]
    cases += [{"id": f"zebra-{i}", "input": f"zebra in {i}", "expected": "zebra out"} for i in range(12)]
    sides = {case["id"]: "holdout" if "expected" in case else "visible" for case in cases}
    files = {"evals/cases.jsonl": lines(cases), "evals/split.json": json.dumps(sides)}
    metrics = {"accuracy": {"goal": "improve", "margin": 0.01, "worst": 0}}
    commit_base(repo, files=files, top="[confirm]", split="evals/split.json", metrics=metrics)
    key = {"GATEBOT_LEDGER_KEY": "the ledger's key"}
    telling = answering("{'error': i} if i == 'zebra in 0' else {'scores': {'accuracy': 0.9}, 'output': i}")
    ran = gate(telling, env=key)
    assert ran.json["confirmation"]["outcome"] in ("pass", "fail")
    assert [row[0] for row in rows(section(page_of(ran), "cases"))] == [f"q{i}" for i in range(8)]
    gatebot("gate", "main", "evolve/1", "--out", tmp_path / "again", cwd=repo.path, env=key)
    recalled = (tmp_path / "again/report.html").read_text()
    assert "recalled from the ledger, which keeps none" in recalled
    assert "zebra" not in page_of(ran) + recalled


def test_it_shows_no_scores_but_those_that_were_judged(repo, gate, gatebot):
    commit_base(repo, rounds=3)
    ran = gate(system("0.9"))
    stored = ran.folder / "results/main/shard-1/round-3.json"
    stored.write_text(stored.read_text().replace("0.9", "0.1"))
    again = gatebot("report", ran.folder)
    assert (again.code, str(ran.folder / "report.html") in again.stderr) == (0, True)
    assert "does not hold the rounds that were judged" in page_of(ran) and not rows(page_of(ran))
    assert gatebot("judge", ran.folder).code == 2
    assert not (ran.folder / "report.html").exists()
    assert gatebot("report", ran.folder).code == 2
    assert "Could not decide" in page_of(ran) and len(rows(section(page_of(ran), "metrics"))) == 2


def test_past_its_limit_the_table_keeps_the_cases_that_moved_most(repo, gate, monkeypatch):
    monkeypatch.setattr(scores, "MAX_ROWS", 7)
    commit_base(repo)
    cases = section(page_of(gate(system("0.5 + i / 20"))), "cases")
    assert [row[0] for row in rows(cases)] == [f"q{i}" for i in range(7, 0, -1)]
    assert "the 7 that moved most, of 8" in cases


def test_a_page_that_cannot_be_written_changes_no_result(repo, gate, tmp_path):
    commit_base(repo)
    (tmp_path / "runs/evolve/1/report.html").mkdir(parents=True)
    ran = gate(system("0.9"))
    assert (ran.code, ran.json["status"], (ran.folder / "comment.md").exists()) == (0, "pass", True)
    assert "report.html could not be written, which changes no result: Is a directory." in ran.stderr


@given(st.lists(FLOATS, min_size=1, max_size=4) | FLOATS.map(lambda x: [x, math.nextafter(x, 0)]))
def test_an_axis_holds_its_values_in_order(values):
    axis = plots.Axis(values)
    places = [axis.place(value) for value in sorted(values, reverse=True)]
    assert places == sorted(places) and places[0] > -0.01 and places[-1] < 100.01
    assert 2 <= len({tick.label for tick in axis.ticks}) == len(axis.ticks) <= 7
    for tick in axis.ticks:
        if abs(value := float(tick.label.replace(",", ""))) <= plots.LARGEST:
            assert axis.place(value) == pytest.approx(tick.place, abs=0.01)


@given(st.lists(FLOATS, min_size=3, max_size=3), FLOATS.map(abs), st.sampled_from(["higher", "lower"]))
def test_an_interval_is_drawn_on_the_right_side_of_zero_and_the_margin(values, margin, better):
    low, delta, high = sorted(values)
    at = plots.place_interval(metric(low=low, delta=delta, high=high, margin=margin, better=better))
    assert 0 < at.start <= at.point <= at.end < 100 and 0 < at.margin <= 50
    worst = low if better == "higher" else -high
    assert at.start >= 50 if worst >= 0 else at.start <= 50
    assert at.start >= at.margin if worst >= -margin else at.start <= at.margin


def test_an_axis_on_which_lower_is_better_runs_the_other_way():
    at = plots.place_interval(metric(100, 90, 0.02, better="lower", scale="log", margin=0.05))
    assert [tick.label for tick in at.ticks] == ["+20%", "+10%", "0", "-10%", "-20%"]
    assert at[:4] == pytest.approx((66, 70, 74, 40))


def test_a_gain_that_only_the_mean_shows_is_explained_wherever_cases_are_counted(repo, gate):
    commit_base(repo, rounds=3, cases=30)
    page = page_of(gate(system("0.55 + ((i + int(os.environ['GATEBOT_ROUND'])) % 3 - 1) / 5")))
    assert "0 better" not in words(page)
    assert "the mean of accuracy moved, though no single case did" in words(page)
    for name in ("metrics", "cases"):
        assert "the mean moved, though no single case did" in words(section(page, name))
