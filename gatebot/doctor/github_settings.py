"""Finds a repository on GitHub, and reads its settings there."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gatebot.doctor.observations import Unchecked
from gatebot.errors import GateError
from gatebot.github.api.rulesets import Rules, read_rules
from gatebot.init.remote_url import PUBLIC_HOSTS, REPOSITORY_NAME, parse_remote_url
from gatebot.text import printable

PUBLIC_API = "https://api.github.com"


class RepositoryAddress(NamedTuple):
    """The URL of a GitHub API, and a repository's OWNER/REPO name there."""

    api: str
    name: str


def locate_repository(env: Mapping[str, str], remote_url: str) -> RepositoryAddress | Unchecked:
    """Return where to ask for the repository's settings, or why that is not known.

    The remote supplies a name at most: the token goes only where the environment says, or to GitHub.
    """
    host, remote_name = parse_remote_url(remote_url)
    api = env.get("GITHUB_API_URL", "").rstrip("/")
    name = env.get("GITHUB_REPOSITORY") or remote_name
    if not re.fullmatch(REPOSITORY_NAME, name):
        return Unchecked("origin names no repository on GitHub. Set GITHUB_REPOSITORY to OWNER/REPO")
    if not api and host and host not in PUBLIC_HOSTS:  # the token is probably that server's
        return Unchecked(f"origin is on {printable(host, 100)}. Set GITHUB_API_URL to its API")
    return RepositoryAddress(api or PUBLIC_API, name)


class SettingsReader:
    """Reads a repository's settings. PyGithub is slow to import, so it is imported only once it is needed."""

    def __init__(self, address: RepositoryAddress, token: str) -> None:
        import github

        auth = github.Auth.Token(token)
        api = github.Github(base_url=address.api, auth=auth, retry=None, seconds_between_requests=None)
        self._requester = api.requester
        self._name = address.name

    def read_default_branch(self) -> str:
        return str(self._get("")["default_branch"])

    def read_branch_rules(self, branch: str) -> Rules:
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
