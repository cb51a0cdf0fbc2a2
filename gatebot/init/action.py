"""Chooses the repository and commit that the workflows take gatebot's action from."""

import json
from importlib import metadata

from gatebot.init.remote_url import PUBLIC_HOSTS, parse_remote_url

# No account's name starts with "_" and no commit has this id, so it can never run someone else's code.
PLACEHOLDER_REPOSITORY = "_OWNER_/gatebot"
PLACEHOLDER = f"{PLACEHOLDER_REPOSITORY}@{'0' * 40}"


def find_default_action() -> str:
    """Return the GitHub commit that pip installed this gatebot from (PEP 610), or else a placeholder."""
    try:
        record = metadata.distribution("gatebot").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return PLACEHOLDER
    origin = json.loads(record or "{}")
    host, name = parse_remote_url(origin.get("url", ""))
    if host in PUBLIC_HOSTS and "vcs_info" in origin and "subdirectory" not in origin:
        return f"{name}@{origin['vcs_info']['commit_id']}"
    return PLACEHOLDER
