import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.errors import GateError
from gatebot.policy.required_jobs import advise_on_missing_rounds, find_unfinished_job, require_reserve_job

JOBS = st.sampled_from(["evaluate", "wave-2", "evaluate-2", "reserve", "confirm", "lint"])
RESULTS = st.sampled_from(["success", "skipped", "failure", "cancelled", ""])


@pytest.mark.parametrize(
    ("results", "has_suites", "expected"),
    [
        ({"evaluate": "success", "wave-2": "skipped", "confirm": "skipped"}, True, None),
        ({"evaluate": "skipped"}, True, "evaluate"),
        ({"evaluate": "skipped"}, False, None),
        ({"evaluate": "success", "lint": "skipped"}, True, "lint"),
        ({"evaluate": "skipped", "lint": "failure"}, True, "lint"),
        ({"evaluate": "success", "confirm": "cancelled"}, True, "confirm"),
    ],
)
def test_which_job_had_to_succeed(results, has_suites, expected):
    assert find_unfinished_job(results, has_suites=has_suites) == expected


@given(st.dictionaries(JOBS, RESULTS), st.booleans())
def test_only_a_skipped_job_is_ever_excused(results, has_suites):
    if find_unfinished_job(results, has_suites=has_suites) is None:
        assert set(results.values()) <= {"success", "skipped"}


@pytest.mark.parametrize("results", [{}, {"reserve": "skipped"}])
def test_a_confirmation_needs_the_reserve_job(results):
    with pytest.raises(GateError, match="reserve job did not run"):
        require_reserve_job(results)


def test_a_re_run_is_advised_only_if_a_job_would_run_the_rounds():
    assert advise_on_missing_rounds(1, ["evaluate"]) == "Re-run all jobs."
    assert advise_on_missing_rounds(2, ["evaluate-2"]) == "Re-run all jobs."
    assert "has no job for these rounds" in advise_on_missing_rounds(3, ["evaluate-2"])
