"""Reading from gatebot's progress lines what really ran."""

import re


def list_passes(ran):
    """The arm of each pass that was started, in order."""
    return re.findall(r"round \d+, ([\w-]+)", ran.stderr)
