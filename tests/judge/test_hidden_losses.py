"""Candidates that a plain interval around the mean would pass, and should not."""

import itertools
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_1samp

from gatebot.judge.signs import compute_sign_flip_p
from gatebot.model.groups import find_clusters, read_field
from gatebot.model.plan import deal_into_shards
from tests.support.trials import judge_metrics, judge_one_metric, list_codes

IMPROVE, HOLD = {"goal": "improve"}, {"goal": "hold"}
TIMING = {"better": "lower", "scale": "log", "margin": 0.05}
CATEGORIES = {"category": np.repeat(list("abcde"), 10).tolist()}


def time_benchmarks(factors, seed=0, rounds=15):
    random = np.random.default_rng(seed)
    return [each * random.lognormal(0, 0.02, (rounds, len(factors))) for each in (1, np.array(factors))]


def test_a_general_claim_takes_its_spread_and_degrees_of_freedom_from_the_clusters():
    by_cluster = np.array([0.3, -0.1, 0.2, 0.1, -0.15, 0.25])
    arms = [np.zeros(120)], [np.repeat(by_cluster, 20)]
    assert list_codes(judge_one_metric(IMPROVE, *arms)) == []
    found = judge_one_metric(IMPROVE, *arms, cluster="doc", groups={"doc": [i // 20 for i in range(120)]})
    (row,) = found.metrics
    assert (list_codes(found), row.clusters) == (["no-improvement"], 6)
    assert (row.low, row.high) == pytest.approx(tuple(ttest_1samp(by_cluster, 0).confidence_interval(0.9)))


@pytest.mark.parametrize(("values", "code"), [(["a"] * 9, "too-few-cases"), ([None] * 9, "missing-field")])
def test_a_field_that_cannot_group_the_cases_is_an_error(values, code):
    found = judge_one_metric(IMPROVE, [[0] * 9], [[1] * 9], cluster="doc", groups={"doc": values})
    assert [(reason.code, reason.status) for reason in found.reasons] == [(code, "error")]


@pytest.mark.parametrize("unit", [1, 0.1, 100])
@pytest.mark.parametrize("flicker", [0, 1, -1])
def test_four_wins_are_chance_and_eight_are_not_whatever_their_unit_or_noise(unit, flicker):
    for wins, codes in ((4, ["no-improvement"]), (8, [])):
        candidate = np.zeros((15, 100))
        candidate[:, :wins] = unit
        candidate[0, -1] = flicker * unit
        assert list_codes(judge_one_metric(IMPROVE, 0 * candidate, candidate)) == codes


@given(st.lists(st.integers(-9, 9), min_size=1, max_size=9))
def test_the_sign_flip_test_counts_every_flip(differences):
    flips = np.array(list(itertools.product((-1, 1), repeat=len(differences))))
    expected = np.mean(flips @ differences >= sum(differences))
    assert compute_sign_flip_p(np.array([differences]) / 7, None, 0) == pytest.approx(expected)


@pytest.mark.parametrize("sentinels", [1, 19])
def test_a_huge_score_that_both_arms_share_hides_no_loss(sentinels):
    base, candidate = ([[sys.maxsize] * sentinels + [cost] * (20 - sentinels)] for cost in (10, 11))
    assert list_codes(judge_one_metric(HOLD | {"better": "lower"}, base, candidate)) == ["regression"]


def test_a_few_different_huge_scores_hide_no_loss_among_wins_and_losses():
    base, candidate = ([[1e12, 2e12] + [cost] * 18] for cost in (0, 1))
    assert list_codes(judge_one_metric(HOLD | {"better": "lower"}, base, candidate)) == ["regression"]


def test_rounding_error_is_no_loss_at_any_size():
    assert list_codes(judge_one_metric(HOLD, [[0.1 + 0.2, 1, 1e15 + 0.25]], [[0.3, 1, 1e15]])) == []


@pytest.mark.parametrize("arm", [0, 1])
def test_a_lenient_guard_blocks_a_steady_loss_beside_an_outlier(arm):
    arms = time_benchmarks([2] * 20)
    arms[arm][1, 0] = 600
    settings = HOLD | {"better": "lower", "margin": 0.05, "inconclusive": "pass"}
    found = judge_one_metric(settings, *arms)
    assert list_codes(found) == ["regression"]
    assert "ranks" in found.reasons[0].message


def test_a_lenient_guard_forgives_an_outlier_alone():
    base, candidate = time_benchmarks([1] * 20)
    candidate[1, 0] = 600
    settings = HOLD | {"better": "lower", "margin": 0.05, "inconclusive": "pass"}
    assert list_codes(judge_one_metric(settings, base, candidate)) == []


@pytest.mark.parametrize(("min_gain", "codes"), [(0.09, []), (0.11, ["no-improvement"])])
def test_a_gain_must_exceed_min_gain(min_gain, codes):
    settings = IMPROVE | {"min_gain": min_gain}
    assert list_codes(judge_one_metric(settings, [[0.5] * 9], [[0.6] * 9])) == codes
    assert list_codes(judge_one_metric(settings | TIMING, [[50] * 9], [[45] * 9])) == codes


def test_one_slow_benchmark_blocks_under_each_and_is_named_without_it():
    arms = time_benchmarks([0.9] * 49 + [3])
    found = judge_one_metric(IMPROVE | TIMING | {"each": "id"}, *arms)
    assert list_codes(found) == ["regression"]
    assert [each.value for each in found.metrics[0].slices] == ["q49"]
    found = judge_one_metric(IMPROVE | TIMING, *arms)
    assert (list_codes(found), [move.id for move in found.metrics[0].far_worse]) == ([], ["q49"])


def test_flaky_cases_rarely_block_under_each():
    def judge(seed):
        arms = np.random.default_rng(seed).integers(0, 2, (2, 15, 30))
        return list_codes(judge_one_metric(HOLD | {"margin": 0.3, "each": "id"}, *arms))

    assert sum(bool(judge(seed)) for seed in range(20)) <= 1


def test_a_gain_in_one_slice_is_enough_only_if_the_mean_does_not_fall():
    settings = IMPROVE | {"margin": 0.1, "each": "category"}
    for elsewhere, codes in ((-0.01, []), (-0.06, ["no-improvement"])):
        candidate = [[0.2] * 10 + [elsewhere + 0.3, elsewhere - 0.3] * 20]
        found = judge_one_metric(settings, [[0] * 50], candidate, groups=CATEGORIES)
        assert list_codes(found) == codes
        assert [each.value for each in found.metrics[0].slices] == ([] if codes else ["a"])


def test_a_mean_that_held_beside_a_slices_gain_is_not_called_inconclusive():
    candidate = [[0.4, -0.24], [0.4, 0], [0.401, 0.24]]
    settings = IMPROVE | {"margin": 0.05, "each": "id", "claim": "panel"}
    (row,) = judge_one_metric(settings, np.zeros((3, 2)), candidate).metrics
    assert row.low < -row.margin
    assert (row.passed, row.outcome, row.slices[0].outcome) == (True, "held", "improved")


def test_a_list_puts_a_case_in_several_slices_and_no_value_in_one_of_its_own():
    tags = {"tags": [["a", "b"], ["b"], None, ["c"]]}
    found = judge_one_metric(HOLD | {"each": "tags"}, [[0] * 4], [[-4, 2, -2, 9]], groups=tags)
    assert [(each.value, each.delta) for each in found.metrics[0].slices] == [
        ("a", -4),
        ("(none)", -2),
        ("b", -1),
    ]


def test_giving_up_in_round_two_does_not_hide_a_guards_loss():
    same, worse = np.ones((15, 9)), np.zeros((15, 9))
    assert judge_metrics({"a": (IMPROVE, same, same), "b": (HOLD, same, same)}).suites[0].rounds == 2
    found = judge_metrics({"a": (IMPROVE, same, same), "b": (HOLD, same, worse)})
    assert list_codes(found) == ["regression", "no-improvement"]


def test_a_field_is_read_from_the_case_before_its_metadata_and_its_input():
    case = {"a": 0, "metadata": {"a": "x", "b": ["y", True]}, "input": {"b": "z", "c": "z"}}
    assert [read_field(case, name) for name in "abcd"] == [["0"], ["y", "true"], ["z"], []]


@given(st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=2), min_size=1), st.integers(1, 5))
def test_cases_that_share_a_value_share_a_shard(columns, most):
    values = {str(case): column for case, column in enumerate(columns)}
    shards = deal_into_shards(list(values), most, find_clusters(values, values))
    assert sorted(itertools.chain(*shards)) == sorted(values)
    in_shards = [{value for case in shard for value in values[case]} for shard in shards]
    assert sum(map(len, in_shards)) == len(set().union(*in_shards))
