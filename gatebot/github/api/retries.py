"""Trying a request again, for a while."""

import time
from collections.abc import Callable
from typing import TypeVar

import github

from gatebot.errors import GateError
from gatebot.text import printable

T = TypeVar("T")

PAUSES = (1, 3, 9)  # seconds before each further attempt
PATIENCE = 120  # the longest wait for a rate limit, in seconds


class RateLimited(GateError):
    """The token's allowance is spent for longer than a job should wait."""


def retried(purpose: str, attempt: Callable[[], T]) -> T:
    pauses = iter(PAUSES)
    while True:
        pause: float | None = next(pauses, None)
        advice, wait = "Re-run the job when GitHub has recovered.", None
        try:
            return attempt()
        except github.GithubException as error:
            said = error.data.get("message") if isinstance(error.data, dict) else None
            cause = f"GitHub answered {error.status} {said or ''}".strip()
            if (wait := _rate_limit_wait(error)) is not None:
                pause = wait if pause and wait <= PATIENCE else None
                advice = "Re-run the job when the rate limit has been reset."
            elif error.status < 500:
                pause = None
                advice = "Check the job's `permissions`. For a fork's pull request the token cannot write."
        # No answer, half an answer, or a redirect that PyGithub will not follow.
        except (OSError, ValueError, RuntimeError) as error:
            cause = str(error)
        if pause is None:
            message = f"Cannot {purpose}: {printable(cause, 300).rstrip('.')}."
            if wait is not None:
                raise RateLimited("github-failed", message, advice)
            raise GateError("github-failed", message, advice)
        time.sleep(pause)


def _rate_limit_wait(error: github.GithubException) -> float | None:
    """How long GitHub asks its clients to wait, or None if this is no rate limit."""
    headers = error.headers or {}
    if error.status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    return 60 if error.status == 429 or isinstance(error, github.RateLimitExceededException) else None
