import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.report import figures
from tests.report.verdicts import metric


@pytest.mark.parametrize(
    ("base", "candidate", "shown"),
    [
        (0.20134, 0.28871, ("0.201", "0.289")),
        (0.5, 0.5, ("0.500", "0.500")),
        (0.50001, 0.50003, ("0.50001", "0.50003")),
        (0.500004, 0.500005, ("0.500004", "0.500005")),
        (0.2014, 0.2016, ("0.2014", "0.2016")),
        (1.2e-7, 9.5e-8, ("1.20e-7", "9.50e-8")),
        (1234567.0, 1234569.0, ("1,234,567", "1,234,569")),
        (3e15, -4e15, ("3.00e15", "-4.00e15")),
        (0.0, -0.0, ("0", "0")),
    ],
)
def test_scores_have_enough_digits_to_differ(base, candidate, shown):
    assert figures.format_pair(base, candidate) == shown


def test_a_bound_near_zero_keeps_its_side():
    assert figures.format_interval(metric(low=0.00002, high=0.176)) == "+2e-5 to +0.176"


def test_the_log_scale_is_shown_in_percent():
    faster = metric(2.0, 1.5, 0.05, scale="log", better="lower", margin=0.07)
    shown = figures.format_difference(faster), figures.format_interval(faster), figures.format_margin(faster)
    assert shown == ("-25%", "-30% to -20%", "7%")


finite = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 0.01, -0.01, 1e-7, -1e-7])


@given(st.lists(finite, min_size=3, max_size=3), finite.map(abs), st.sampled_from(["higher", "lower"]))
def test_the_drawing_never_puts_a_figure_on_the_wrong_side(values, margin, better):
    low, delta, high = sorted(values)
    drawn = figures.draw_interval(metric(low=low, delta=delta, high=high, margin=margin, better=better))
    worst, best = (low, high) if better == "higher" else (-high, -low)
    inked = [n - figures.SIDE for n, cell in enumerate(drawn) if cell in "━●┿"]
    assert len(drawn) == 2 * figures.SIDE + 1
    assert (inked[0] > 0, inked[-1] < 0) == (worst > 0, best < 0)
    if margin:
        assert (inked[0] + figures.SIDE < drawn.index("┊")) == (worst < -margin)


@given(finite, finite, st.sampled_from(["linear", "log"]))
def test_any_finite_figure_can_be_shown(low, high, scale):
    shown = figures.format_interval(metric(low=low, high=high, scale=scale)) + "".join(
        figures.format_pair(low, high)
    )
    assert "inf" not in shown


def test_rounding_error_is_no_spread():
    assert figures.format_interval(metric(low=-0.0925 - 2e-17, high=-0.0925 + 2e-17)) == "no spread"
