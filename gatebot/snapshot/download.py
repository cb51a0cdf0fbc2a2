"""Downloads one file, without giving away the credentials that fetch it."""

import ipaddress
import re
import shutil
import time
from pathlib import Path

import httpx

from gatebot.errors import GateError
from gatebot.files import MIB, check_size
from gatebot.retry import retry
from gatebot.snapshot.urls import redact_url
from gatebot.text import Announce, printable

PAUSES = (1.0, 2.0, 4.0, 8.0)  # seconds before each retry
MAX_RETRY_AFTER = 60
MAX_REDIRECTS = 10
TIMEOUT_SECONDS = 60
PROGRESS_SECONDS = 5.0
# GitHub's API describes a release asset in JSON unless it is asked for bytes. Its other paths refuse that request.
RELEASE_ASSET_PATH = re.compile(r".*/releases/assets/[0-9]+")


class _TransientError(Exception):
    """A download failed in a way that may pass. `retry_after` is how long the server asked to be left alone."""

    def __init__(self, problem: str, retry_after: int = 0) -> None:
        super().__init__(problem)
        self.problem = problem
        self.retry_after = min(retry_after, MAX_RETRY_AFTER)


def download(
    url: str, file: Path, *, token: str | None, announce: Announce, limit: int | None = None
) -> None:
    """Write what is at `url` to `file`, which a failure removes. `limit` is the free disk space by default."""
    name = redact_url(url)
    max_bytes = shutil.disk_usage(file.parent).free if limit is None else limit
    if token:
        token = token.strip()

    def attempt() -> None:
        try:
            _download_once(url, file, token, announce, max_bytes)
        except BaseException:
            file.unlink(missing_ok=True)
            raise

    def choose_pause(error: _TransientError, planned: float) -> float:
        pause = max(planned, error.retry_after)
        announce(f"downloading {name}: {error.problem}; trying again in {pause:g} s")
        return pause

    announce(f"downloading {name}")
    try:
        retry(attempt, PAUSES, on=_TransientError, choose_pause=choose_pause)
    except _TransientError as error:
        raise _download_error(url, f"{error.problem}, after {len(PAUSES) + 1} attempts") from None


def _download_once(url: str, file: Path, token: str | None, announce: Announce, limit: int) -> None:
    """Follow redirects to the file, and save it. Only the origin of `url` is sent the token."""
    # httpx's own messages may quote the URL or a header, so they are neither shown nor chained.
    try:
        origin = httpx.URL(url)
        _check_credentials(url, token)
        current = origin
        for _ in range(MAX_REDIRECTS + 1):
            headers = {"Accept-Encoding": "identity"}
            if RELEASE_ASSET_PATH.fullmatch(current.path):
                headers["Accept"] = "application/octet-stream"
            if token and (current.scheme, current.netloc) == (origin.scheme, origin.netloc):
                headers["Authorization"] = f"Bearer {token}"
            # A client for each hop, since only some of them may bypass the proxy.
            transport = httpx.HTTPTransport() if _is_loopback(current.host) else None
            with (
                httpx.Client(transport=transport, timeout=TIMEOUT_SECONDS) as client,
                client.stream("GET", current, headers=headers) as response,
            ):
                if response.next_request is None:
                    _check_status(url, response)
                    _save_body(response, file, redact_url(url), announce, limit)
                    return
                current = response.next_request.url
        raise _download_error(url, f"more than {MAX_REDIRECTS} redirects")
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise _download_error(url, "it is not a valid URL, or redirects to one that is not") from None
    except httpx.ConnectError as error:  # from the socket or TLS, so it quotes nothing of ours
        raise _TransientError(f"no connection ({printable(str(error), 200)})") from None
    except httpx.RequestError as error:
        raise _TransientError(f"the transfer broke off ({type(error).__name__})") from None


def _check_credentials(url: str, token: str | None) -> None:
    parts = httpx.URL(url)
    if token and not re.fullmatch("[!-~]+", token):
        raise _download_error(url, "the token has a space or a character that is not printable ASCII")
    if (token or parts.userinfo) and parts.scheme != "https" and not _is_loopback(parts.host):
        raise _download_error(url, "its credentials would travel in clear text", "Use an https URL.")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _check_status(url: str, response: httpx.Response) -> None:
    code = response.status_code
    problem = f"the server answered {code} {httpx.codes.get_reason_phrase(code)}".strip()
    if code == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
        header = response.headers.get("retry-after", "")
        retry_after = int(header) if re.fullmatch("[0-9]{1,9}", header) else 0
        raise _TransientError(problem, retry_after)
    if code != httpx.codes.OK:
        advice = "Check the URL, and the token in the variable that `token_env` names."
        raise _download_error(url, problem, advice)


def _save_body(response: httpx.Response, file: Path, name: str, announce: Announce, limit: int) -> None:
    length = int(response.headers.get("content-length", 0))
    check_size(name, length, limit)
    of_total = f" of {length / MIB:,.0f}" if length else ""
    reported_at = time.monotonic()
    with file.open("wb") as writer:
        for chunk in response.iter_bytes():
            check_size(name, writer.tell() + len(chunk), limit)
            writer.write(chunk)
            if time.monotonic() - reported_at >= PROGRESS_SECONDS:
                announce(f"downloading {name}: {writer.tell() / MIB:,.0f}{of_total} MiB")
                reported_at = time.monotonic()


def _download_error(url: str, problem: str, advice: str = "") -> GateError:
    return GateError("download-failed", f"Cannot download {redact_url(url)}: {problem}.", advice)
