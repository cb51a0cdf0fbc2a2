"""What `gatebot demo` prints as it goes, and at the end."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from click import style

from gatebot.demo.branches import NIGHT, DemoBranch, Idea
from gatebot.demo.repository import BASE, locate_run
from gatebot.errors import GateError
from gatebot.model.verdict import Verdict
from gatebot.report import terminal, wording
from gatebot.report.tables import format_table
from gatebot.run_folder import RunFolder
from gatebot.text import printable

NOT_RUN = "Not run: it cheats, and only a sandbox stops it."


def render_opening(folder: Path, sandbox_error: GateError | None) -> str:
    """Return why there is no sandbox if there is none, and where the example is being built."""
    lines = [_explain_missing_sandbox(sandbox_error)] if sandbox_error else []
    lines.append(f"Building a code search over Python's standard library in {printable(str(folder))}")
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


def render_night_heading() -> str:
    return style(f"\n━━ A short night on {NIGHT}: `gatebot try` keeps or discards each idea\n", bold=True)


def render_try(idea: Idea, verdict: Verdict) -> str:
    assert verdict.step
    decision = style(f"{verdict.step.decision.capitalize()}:", fg=terminal.COLOURS[verdict.status], bold=True)
    return f"{idea.subject}\n  {decision} {wording.format_headline(verdict)}"


def render_summary(
    folder: Path,
    branches: Sequence[DemoBranch],
    verdicts: Mapping[str, Verdict],
    sandbox_error: GateError | None,
    page: Path | None,
) -> str:
    """Return a line for each branch, a warning if there was no sandbox, commands to try, and the night's page."""
    headlines = {name: terminal.render_headline(verdict) for name, verdict in verdicts.items()}
    rows = [(branch.name, headlines.get(branch.name, NOT_RUN)) for branch in branches]
    lines = [style("\n━━ Summary\n", bold=True), format_table(rows, indent=2)]
    if sandbox_error:
        lines += ["", _explain_missing_sandbox(sandbox_error)]
    lines += ["", "Try next:", f"  cd {printable(shlex.quote(str(folder)))}"]
    lines.append(_suggest_commands(branches[0]))
    if page:
        lines += ["", f"The night's page: {printable(str(page))}"]
    return "\n".join(lines)


def _explain_missing_sandbox(error: GateError) -> str:
    lines = [
        f"{error.message} Without one a candidate can read the answers, so the branch that tries to is left out.",
        f"  → {error.advice} Then run the demo again.",
    ]
    return style("\n".join(lines), fg="yellow")


def _suggest_commands(branch: DemoBranch) -> str:
    purposes = {
        f"cat {locate_run(branch)}/comment.md": "the pull request comment",
        f"git diff {BASE} {branch.name}": "the change that it judged",
        f"gatebot gate {BASE} {branch.name}": "judge it again",
        f"gatebot gate {BASE} {NIGHT}": "make the night's claim",
        "cat README.md": "how to gate an idea of your own",
    }
    rows = [(command, style(f"# {purpose}", dim=True)) for command, purpose in purposes.items()]
    return format_table(rows, indent=2)
