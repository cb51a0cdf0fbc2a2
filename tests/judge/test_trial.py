import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.trials import judge_metrics, judge_one_metric, list_codes

IMPROVE = {"goal": "improve", "margin": 0.05}
HOLD = {"goal": "hold", "margin": 0.05}


def moved(settings, effect, sd=0.01, rounds=10, seed=0):
    random = np.random.default_rng(seed)
    return settings, np.full((rounds, 12), 0.5), 0.5 + effect + random.normal(0, sd, (rounds, 12))


def shown(found):
    return {row.metric: (row.goal, row.outcome, row.passed) for row in found.metrics}


def test_any_target_may_carry_the_merge_while_the_rest_hold():
    found = judge_metrics({"a": moved(IMPROVE, -0.01), "b": moved(IMPROVE, 0.2)})
    assert list_codes(found) == []
    assert shown(found) == {"a": ("hold", "held", True), "b": ("improve", "improved", True)}
    assert [row.alpha for row in found.metrics] == pytest.approx([0.005, 0.0025])
    assert [row.claim for row in found.metrics] == ["panel", "general"]


def test_a_gain_does_not_excuse_harm_to_another_target():
    assert list_codes(judge_metrics({"a": moved(IMPROVE, -0.2), "b": moved(IMPROVE, 0.2)})) == ["regression"]


def test_targets_that_all_merely_hold_are_blocked():
    found = judge_metrics({"a": moved(IMPROVE, 0, sd=0), "b": moved(IMPROVE, 0, sd=0)})
    assert list_codes(found) == ["no-improvement"] * 2


def test_a_failed_guard_stops_the_run_and_leaves_other_suites_unasked():
    found = judge_metrics({"one/a": moved(HOLD, -0.3), "two/b": moved(IMPROVE, 0.2)})
    assert list_codes(found) == ["regression"]
    assert [suite.rounds for suite in found.suites] == [3, 0]


@pytest.mark.parametrize(("goal", "code"), [(IMPROVE, "no-improvement"), (HOLD, "regression")])
def test_a_pass_is_read_again_on_the_rounds_that_ran_for_another_metric(goal, code):
    settings, base, candidate = moved(goal, 0.2)
    metrics = {"a": (settings, base, candidate), "b": moved(HOLD, 0, sd=0.15)}
    found = judge_metrics(metrics)
    assert list_codes(found) == []
    assert found.metrics[0].rounds == found.metrics[1].rounds > 3

    candidate[3:] = 0
    assert list_codes(judge_metrics(metrics)) == [code]
    frozen = judge_metrics(metrics, rule=1)
    assert (list_codes(frozen), frozen.metrics[0].rounds) == ([], 3)


def test_a_watched_metric_neither_blocks_nor_prolongs():
    found = judge_metrics({"a": moved(IMPROVE, 0.2), "b": moved({"goal": "watch"}, -0.4, sd=0.5)})
    assert (list_codes(found), found.suites[0].rounds) == ([], 3)
    assert judge_metrics({"b": moved({"goal": "watch"}, -0.4, rounds=50)}).suites[0].rounds == 3


@pytest.mark.parametrize("goal", ["improve", "hold", "watch"])
@pytest.mark.parametrize(
    ("bounds", "expected"),
    [({"min": 0.71}, ["out-of-bounds"]), ({"max": 0.69}, ["out-of-bounds"]), ({"min": 0.7, "max": 0.7}, [])],
)
def test_bounds_apply_whatever_the_goal(goal, bounds, expected):
    found = judge_metrics({"a": moved({"goal": goal} | bounds, 0.2, sd=0)})
    assert (list_codes(found), found.metrics[0].passed) == (expected, not expected)


def test_the_bases_errors_earn_the_candidate_nothing():
    found = judge_one_metric(
        {"goal": "improve", "claim": "panel", "worst": 0}, [[None, 1]], [[1, 1]], max_errors=0.5
    )
    assert (list_codes(found), found.metrics[0].delta, found.metrics[0].cases) == (["no-improvement"], 0, 2)
    assert found.suites[0].errored == {"base": 1, "candidate": 0}


def test_a_base_past_max_errors_is_an_error():
    (reason,) = judge_one_metric(HOLD | {"worst": 0}, [[None, 1]], [[1, 1]]).reasons
    assert (reason.code, reason.status) == ("too-many-errors", "error")
    assert list_codes(judge_one_metric(HOLD | {"worst": 0}, [[None, None]], [[1, 1]], max_errors=1)) == [
        "too-many-errors"
    ]


def test_a_candidates_error_scores_the_worse_of_worst_and_the_base():
    settings = {"goal": "watch", "better": "lower", "worst": 10}
    assert judge_one_metric(settings, [[2, 30]], [[None, None]]).metrics[0].candidate == 20


@pytest.mark.parametrize(
    ("base", "candidate", "status"), [([[1, 1]], [[None, 1]], "blocked"), ([[None, 1]], [[None, 1]], "error")]
)
def test_without_a_worst_score_an_error_cannot_be_weighed(base, candidate, status):
    (reason,) = judge_one_metric(HOLD, base, candidate, max_errors=0.5).reasons
    assert (reason.code, reason.status) == ("case-errors", status)


def test_a_general_claim_needs_two_cases():
    assert list_codes(judge_one_metric(IMPROVE, [[0]], [[1]])) == ["too-few-cases"]
    assert list_codes(judge_one_metric(IMPROVE | {"claim": "panel"}, [[0]], [[1]])) == []


def test_the_log_scale_refuses_zero():
    assert list_codes(judge_one_metric(HOLD | {"scale": "log", "better": "lower"}, [[1, 1]], [[0, 1]])) == [
        "invalid-score"
    ]


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1), st.booleans()), min_size=2, max_size=12))
def test_dropping_cases_never_raises_the_difference(cases):
    base, candidate, dropped = zip(*cases, strict=True)
    settings = {"goal": "watch", "worst": 0}
    without = [None if drop else score for score, drop in zip(candidate, dropped, strict=True)]
    assert (
        judge_one_metric(settings, [base], [without]).metrics[0].delta
        <= judge_one_metric(settings, [base], [candidate]).metrics[0].delta
    )


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["improve", "hold", "watch"]),
            st.sampled_from([-0.1, -0.04, 0, 0.02, 0.1]),
            st.sampled_from("xy"),
        ),
        min_size=1,
        max_size=4,
    ),
    st.integers(0, 1000),
)
def test_there_is_a_reason_exactly_when_the_rows_do_not_add_up_to_a_pass(metrics, seed):
    found = judge_metrics(
        {
            f"{suite}/m{i}": moved({"goal": goal, "margin": 0.05}, effect, sd=0.08, seed=seed + i)
            for i, (goal, effect, suite) in enumerate(metrics)
        }
    )
    wants_gain = any(goal == "improve" for goal, _, _ in metrics)
    has_gain = any(row.goal == "improve" and row.outcome == "improved" for row in found.metrics)
    complete = len(found.metrics) == len(metrics) and all(row.passed for row in found.metrics)
    assert (not found.reasons) == (complete and has_gain == wants_gain)


def test_a_huge_worst_score_does_not_blunt_a_guard():
    guard = {"goal": "hold", "better": "lower", "margin": 0.001, "worst": 1e9}
    assert list_codes(judge_one_metric(guard, [[None] + [0.01] * 19], [[None] + [0.04] * 19])) == [
        "regression"
    ]


def test_gaps_in_a_watched_metric_do_not_block():
    found = judge_one_metric({"goal": "watch", "scale": "log"}, [[1, 1, 1]], [[None, 0, 8]])
    assert (list_codes(found), found.metrics[0].delta) == ([], pytest.approx(1))
    assert list_codes(judge_one_metric({"goal": "watch", "min": 0}, [[1, 1]], [[None, 1]])) == ["case-errors"]
