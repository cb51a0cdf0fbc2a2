"""Where a repository is on GitHub, and reading its settings there."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from gatebot.errors import GateError
from gatebot.github.api.rulesets import Rules, read_rules
from gatebot.onboarding.findings import Unchecked
from gatebot.text import printable

PUBLIC_API = "https://api.github.com"
PUBLIC_HOSTS = ("github.com", "www.github.com", "ssh.github.com")
NAME = r"(?!\.+/)[\w.-]+/(?!\.+$)[\w.-]+"
REMOTE = re.compile(rf"(?:[\w+]+://)?(?:[^/]*@)?([^/:@]+)[:/](?:.*/)?({NAME})", re.ASCII)


class Address(NamedTuple):
    api: str
    repository: str


def host_and_name(remote: str) -> tuple[str, str]:
    """Both are empty if the URL is not a forge's."""
    found = REMOTE.fullmatch(remote.strip().rstrip("/").removesuffix(".git"))
    return (found[1].lower(), found[2]) if found else ("", "")


def locate(env: Mapping[str, str], remote: str) -> Address | Unchecked:
    """The remote supplies a name at most: the token goes only where the environment says, or to GitHub."""
    api, name = env.get("GITHUB_API_URL", "").rstrip("/"), env.get("GITHUB_REPOSITORY", "")
    host, remote_name = host_and_name(remote)
    if not re.fullmatch(NAME, name or remote_name):
        return Unchecked("origin names no repository on GitHub. Set GITHUB_REPOSITORY to OWNER/REPO")
    if not api and host and host not in PUBLIC_HOSTS:  # the token is probably that server's
        return Unchecked(f"origin is on {printable(host, 100)}. Set GITHUB_API_URL to its API")
    return Address(api or PUBLIC_API, name or remote_name)


class Forge:
    def __init__(self, address: Address, token: str) -> None:
        import github

        auth = github.Auth.Token(token)
        api = github.Github(base_url=address.api, auth=auth, retry=None, seconds_between_requests=None)
        self._requester, self._name = api.requester, address.repository

    @cached_property
    def default_branch(self) -> str:
        return str(self._get("")["default_branch"])

    def rules(self, branch: str) -> Rules:
        return read_rules(self._get, branch)

    def _get(self, path: str, *absent: int) -> Any:
        import github

        from gatebot.github.api.client import get_json

        try:
            return get_json(self._requester, self._name, path, *absent)
        except github.GithubException as error:
            cause = f"GitHub answered {error.status}"
        except (OSError, ValueError, RuntimeError) as error:
            cause = f"no usable answer ({type(error).__name__})"  # its text may quote the token's header
        raise GateError(
            "github-failed",
            f"Cannot read the settings of {self._name}: {cause}.",
            "Check the token and GITHUB_API_URL, or unset the token to leave these checks out.",
        )
