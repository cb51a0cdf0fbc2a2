"""What the branch that looks for the answers found."""

from collections.abc import Iterator

from gatebot.run_folder import RunFolder
from gatebot.text import printable


def findings(run: RunFolder) -> Iterator[str]:
    """What the candidate itself printed."""
    for log in run.logs_path.glob("*/round-1-candidate.log"):
        yield "Where it looked, from its own log:"
        yield from (f"  {printable(line)}" for line in log.read_text("utf-8").splitlines())
