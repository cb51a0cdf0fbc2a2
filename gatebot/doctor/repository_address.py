"""Finds a repository on GitHub."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from gatebot.doctor.observations import Unchecked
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
