"""Reads the host and the OWNER/REPO name out of a git remote's URL."""

import re

PUBLIC_HOSTS = ("github.com", "www.github.com", "ssh.github.com")
REPOSITORY_NAME = r"(?!\.+/)[\w.-]+/(?!\.+$)[\w.-]+"  # OWNER/REPO, where neither part is "." or ".."
REMOTE_URL = re.compile(rf"(?:[\w+]+://)?(?:[^/]*@)?([^/:@]+)[:/](?:.*/)?({REPOSITORY_NAME})", re.ASCII)


def parse_remote_url(url: str) -> tuple[str, str]:
    """Return the host and the OWNER/REPO name, or two empty strings if the URL does not have both."""
    match = REMOTE_URL.fullmatch(url.strip().rstrip("/").removesuffix(".git"))
    if not match:
        return "", ""
    return match[1].lower(), match[2]
