"""The time at which an artifact says that it expires."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def as_deadline(text: Any) -> datetime | None:
    """None unless it is a time with a zone."""
    if isinstance(text, str) and _TIME.fullmatch(text.upper()):
        with suppress(ValueError):
            return datetime.fromisoformat(text.upper())
    return None
