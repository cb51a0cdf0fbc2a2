"""Tries a request again during an outage or a short rate limit, and explains one that fails for good."""

import time
from collections.abc import Callable
from typing import TypeVar

import github

from gatebot.errors import GateError
from gatebot.retry import retry
from gatebot.text import printable

T = TypeVar("T")

PAUSES = (1, 3, 9)  # seconds before each further attempt
MAX_RATE_LIMIT_SECONDS = 120
DEFAULT_RATE_LIMIT_SECONDS = 60  # if GitHub does not say how long to wait
# No answer, half an answer, or a redirect that PyGithub will not follow.
TRANSPORT_ERRORS = (OSError, ValueError, RuntimeError)
REQUEST_ERRORS: tuple[type[Exception], ...] = (github.GithubException, *TRANSPORT_ERRORS)


class RateLimited(GateError):
    """The token's allowance is spent for longer than a job should wait."""


def call_with_retries(purpose: str, attempt: Callable[[], T]) -> T:
    """Return what `attempt` returns, or raise an error that starts with "Cannot `purpose`"."""
    try:
        return retry(attempt, PAUSES, on=REQUEST_ERRORS, choose_pause=_choose_pause)
    except REQUEST_ERRORS as error:
        raise _explain_error(purpose, error) from None


def _choose_pause(error: Exception, planned: float) -> float | None:
    """Return the seconds to wait, or None if waiting would not help or would take too long."""
    wait = _find_rate_limit_wait(error)
    if wait is not None:
        return wait if wait <= MAX_RATE_LIMIT_SECONDS else None
    return None if _is_rejection(error) else planned


def _explain_error(purpose: str, error: Exception) -> GateError:
    cause = printable(_describe_cause(error), 300).rstrip(".")
    message = f"Cannot {purpose}: {cause}."
    if _find_rate_limit_wait(error) is not None:
        return RateLimited("github-failed", message, "Re-run the job when the rate limit has been reset.")
    if _is_rejection(error):
        advice = "Check the job's `permissions`. For a fork's pull request the token cannot write."
        return GateError("github-failed", message, advice)
    return GateError("github-failed", message, "Re-run the job when GitHub has recovered.")


def _describe_cause(error: Exception) -> str:
    if not isinstance(error, github.GithubException):
        return str(error)
    detail = error.data.get("message") if isinstance(error.data, dict) else None
    return f"GitHub answered {error.status} {detail or ''}".strip()


def _is_rejection(error: Exception) -> bool:
    """Return whether GitHub is working, and has turned the request down."""
    return isinstance(error, github.GithubException) and error.status < 500


def _find_rate_limit_wait(error: Exception) -> float | None:
    """Return how many seconds GitHub asks its clients to wait, or None if this is no rate limit."""
    if not isinstance(error, github.GithubException) or error.status not in (403, 429):
        return None
    headers = error.headers or {}
    retry_after = headers.get("retry-after", "")
    if retry_after.isdecimal():
        return int(retry_after)
    reset_at = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset_at.isdecimal():
        return max(int(reset_at) - time.time(), 0) + 1
    if error.status == 429 or isinstance(error, github.RateLimitExceededException):
        return DEFAULT_RATE_LIMIT_SECONDS
    return None
