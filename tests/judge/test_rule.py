import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.judge.schedule import schedule_looks
from tests.support.needs import DATA
from tests.support.trials import judge_one_metric, list_codes

IMPROVE, HOLD = {"goal": "improve"}, {"goal": "hold"}


def noisy(seed, effect=0.0, rounds=10, cases=12, sd=0.05):
    random = np.random.default_rng(seed)
    level = random.uniform(0.4, 0.6, cases)
    return [level + shift + random.normal(0, sd, (rounds, cases)) for shift in (0, effect)]


def test_rule_1_matches_every_published_vector():
    vectors = json.loads((DATA / "rule-vectors.json").read_text())
    assert len(vectors) > 50
    for vector in vectors:
        settings = dict(vector["settings"])
        alpha = settings.pop("alpha", 0.05)
        (row,) = judge_one_metric(settings, vector["base"], vector["candidate"], alpha=alpha, rule=1).metrics
        expected = vector["expected"]
        assert (row.outcome, row.rounds) == (expected["outcome"], expected["rounds"]), vector["name"]
        assert (row.low, row.high) == pytest.approx((expected["low"], expected["high"]), rel=1e-9, abs=1e-20)


@pytest.mark.parametrize(
    ("rounds", "expected"),
    [
        (1, {1: 1}),
        (3, {3: 1}),
        (4, {3: 0.4, 4: 0.6}),
        (15, {3: 0.1, 8: 0.3, 15: 0.6}),
        (40, {3: 0.1, 20: 0.3, 40: 0.6}),
    ],
)
def test_looks(rounds, expected):
    assert schedule_looks(rounds) == expected


@given(
    st.integers(0, 10_000),
    st.floats(-0.1, 0.1),
    st.sampled_from([1e-9, 1e-3, 1e6]),
    st.sampled_from([IMPROVE, HOLD]),
)
def test_units_direction_and_case_order_change_nothing(seed, effect, unit, goal):
    base, candidate = noisy(seed, effect)
    (plain,) = judge_one_metric(goal | {"margin": 0.03}, base, candidate).metrics
    mirrored = goal | {"margin": 0.03 * unit, "better": "lower"}
    (other,) = judge_one_metric(mirrored, -unit * base[:, ::-1], -unit * candidate[:, ::-1]).metrics
    assert (other.outcome, other.rounds, other.passed) == (plain.outcome, plain.rounds, plain.passed)
    assert other.low == pytest.approx(-unit * plain.high)


def test_an_empty_candidate_rarely_passes_and_costs_few_rounds():
    rows = [judge_one_metric(IMPROVE, *noisy(seed)).metrics[0] for seed in range(400)]
    assert np.mean([row.passed for row in rows]) <= 0.05
    assert np.mean([row.rounds for row in rows]) <= 5


def test_the_log_scale_judges_ratios_so_that_a_slow_case_does_not_drown_the_rest():
    base = np.array([[1e-7, 1e-3, 100.0]])
    settings = {"goal": "hold", "better": "lower", "scale": "log", "margin": 0.1}
    assert list_codes(judge_one_metric(settings, base, base * 1.09)) == []
    found = judge_one_metric(settings, base, base * [2, 2, 0.9])
    assert list_codes(found) == ["regression"]
    assert found.metrics[0].delta == pytest.approx(math.cbrt(3.6) - 1)


@pytest.mark.parametrize(("factor", "expected"), [(0.901, []), (0.9, []), (0.899, ["regression"])])
def test_a_log_margin_is_the_fraction_that_may_be_lost(factor, expected):
    base = np.array([[10.0, 200.0]])
    assert (
        list_codes(judge_one_metric(HOLD | {"scale": "log", "margin": 0.1}, base, base * factor)) == expected
    )


def test_a_lenient_guard_blocks_only_on_evidence_of_harm():
    base, candidate = noisy(3, sd=0.3)
    strict = HOLD | {"margin": 0.001}
    lenient = strict | {"inconclusive": "pass"}
    assert list_codes(judge_one_metric(strict, base, candidate)) == ["inconclusive"]
    found = judge_one_metric(lenient, base, candidate)
    assert (list_codes(found), found.metrics[0].rounds) == ([], 10)
    assert list_codes(judge_one_metric(lenient, base, candidate - 0.5)) == ["regression"]


def test_two_exact_wins_are_no_general_gain_however_small_alpha_is():
    found = judge_one_metric(IMPROVE, [[0, 0]] * 20, [[1, 1]] * 20, alpha=0.0001)
    assert list_codes(found) == ["no-improvement"]
    assert "could be chance" in found.reasons[0].message


def test_an_inconclusive_guard_says_how_many_more_rounds_would_settle_it():
    base, candidate = noisy(5)
    settings = HOLD | {"margin": 0.005}
    candidate -= (candidate - base).mean()
    (row,) = judge_one_metric(settings, base, candidate).metrics
    assert row.outcome == "inconclusive"
    repeats = math.ceil((row.rounds + row.more_rounds) / 10)
    assert (
        list_codes(judge_one_metric(settings, np.tile(base, (repeats, 1)), np.tile(candidate, (repeats, 1))))
        == []
    )


def test_a_deterministic_suite_is_told_to_add_cases():
    base, candidate = [0.5] * 6, [0.9, 0.3, 0.7, 0.4, 0.8, 0.35]
    (row,) = judge_one_metric(IMPROVE, [base], [candidate]).metrics
    assert (row.outcome, row.more_rounds) == ("inconclusive", None)
    repeats = math.ceil((6 + row.more_cases) / 6)
    assert list_codes(judge_one_metric(IMPROVE, [base * repeats], [candidate * repeats])) == []
