"""Tells a URL from a folder, and makes one safe to print."""

import re

from gatebot.text import printable


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def redact_url(url: str) -> str:
    """Return the URL as it may be printed: without its user, and without the query, where a signature is."""
    without_user = re.sub("(?<=://)[^?#]*@", "", url)
    return printable(re.split("[?#]", without_user)[0])
