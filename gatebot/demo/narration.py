"""What `gatebot demo` prints as it goes, and at the end."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from click import style

from gatebot.demo.branches import DemoBranch
from gatebot.demo.repository import BASE, locate_run
from gatebot.errors import GateError
from gatebot.model.verdict import Verdict
from gatebot.report import terminal
from gatebot.report.tables import format_table
from gatebot.run_folder import RunFolder
from gatebot.text import printable


def render_opening(folder: Path, sandbox_error: GateError | None) -> str:
    """Return where the example is being built, and why there is no sandbox if there is none."""
    lines = [f"Building a code search over Python's standard library in {printable(str(folder))}"]
    if sandbox_error:
        lines.append(f"{sandbox_error.message} The demo goes on without one.")
    return "\n".join(lines)


def render_heading(branch: DemoBranch, number: int, total: int) -> str:
    return style(f"\n━━ {number} of {total}  {branch.name}: {branch.subject}\n", bold=True)


def render_outcome(branch: DemoBranch, verdict: Verdict, run: RunFolder) -> str:
    """Return a branch's verdict. If the branch looks for the answers, add what it printed of its search."""
    lines = [terminal.render(verdict)]
    if branch.peeks:
        lines += ["", *_quote_candidate_log(run)]
    return "\n".join(lines)


def _quote_candidate_log(run: RunFolder) -> Iterator[str]:
    for log in run.logs_path.glob("*/round-1-candidate.log"):
        yield "Where it looked, from its own log:"
        for line in log.read_text("utf-8").splitlines():
            yield f"  {printable(line)}"


def render_summary(
    folder: Path,
    branches: Sequence[DemoBranch],
    verdicts: Mapping[str, Verdict],
    sandbox_error: GateError | None,
) -> str:
    """Return a line for each verdict, a warning if there was no sandbox, and commands to try next."""
    rows = [(name, terminal.render_headline(verdict)) for name, verdict in verdicts.items()]
    lines = [style("\n━━ Summary\n", bold=True), format_table(rows, indent=2)]
    if sandbox_error:
        warning = _explain_missing_sandbox(branches, verdicts, sandbox_error)
        lines += ["", *(style(line, fg="yellow") for line in warning)]
    lines += ["", "Try next:", f"  cd {printable(shlex.quote(str(folder)))}"]
    lines.append(_suggest_commands(branches[0]))
    return "\n".join(lines)


def _explain_missing_sandbox(
    branches: Sequence[DemoBranch], verdicts: Mapping[str, Verdict], error: GateError
) -> Iterator[str]:
    for branch in branches:
        if branch.peeks and verdicts[branch.name].status == "pass":
            yield f"{branch.name} passed by cheating: without a sandbox, it could read the answers."
    yield error.message
    yield f"  → {error.advice} Then run the demo again."


def _suggest_commands(branch: DemoBranch) -> str:
    purposes = {
        f"cat {locate_run(branch)}/comment.md": "the pull request comment",
        f"git diff {BASE} {branch.name}": "the change that it judged",
        f"gatebot gate {BASE} {branch.name}": "judge it again",
        "cat README.md": "how to gate an idea of your own",
    }
    rows = [(command, style(f"# {purpose}", dim=True)) for command, purpose in purposes.items()]
    return format_table(rows, indent=2)
