from types import SimpleNamespace

import pytest

from gatebot import retry as module
from gatebot.retry import repeat_pause, retry


@pytest.fixture
def waits(monkeypatch):
    """Return the pauses that were asked for. They move the clock, and take no time."""
    asked = []
    monkeypatch.setattr(module, "time", SimpleNamespace(sleep=asked.append, monotonic=lambda: sum(asked)))
    return asked


def fail_with(*errors):
    remaining = list(errors)

    def attempt():
        if remaining:
            raise remaining.pop(0)
        return "done"

    return attempt


def test_it_waits_between_attempts_until_one_succeeds(waits):
    assert retry(fail_with(OSError(), OSError()), (1, 3, 9), on=OSError) == "done"
    assert waits == [1, 3]


def test_the_last_error_is_raised_when_the_pauses_run_out(waits):
    with pytest.raises(OSError, match="second"):
        retry(fail_with(OSError("first"), OSError("second")), [1], on=OSError)
    assert waits == [1]


def test_another_error_is_raised_at_once(waits):
    with pytest.raises(KeyError):
        retry(fail_with(KeyError()), [1], on=OSError)
    assert waits == []


def test_the_caller_can_change_a_pause_or_give_up(waits):
    attempt = fail_with(OSError(30), OSError(None))
    with pytest.raises(OSError, match="None"):
        retry(attempt, (1, 3, 9), on=OSError, choose_pause=lambda error, _: error.args[0])
    assert waits == [30]


def test_a_repeated_pause_ends_after_its_deadline(waits):
    with pytest.raises(OSError, match="busy"):
        retry(fail_with(*[OSError("busy")] * 9), repeat_pause(2, for_seconds=5), on=OSError)
    assert waits == [2, 2, 2]
