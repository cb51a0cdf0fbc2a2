"""What `gatebot doctor` prints about each check, and at its end. As for every command, reasons are printed apart."""

from collections.abc import Iterator
from typing import NamedTuple

from click import style

from gatebot.doctor.conclusion import Conclusion
from gatebot.doctor.observations import Checkup, Observation, Remark, Unchecked
from gatebot.model.base import Reason
from gatebot.report.checklist import CheckState
from gatebot.report.terminal import MARKS
from gatebot.text import printable


class CheckSummary(NamedTuple):
    """One check, as `--json` gives it."""

    name: str
    state: CheckState
    notes: list[str]


def summarise_checks(checkup: Checkup) -> list[CheckSummary]:
    """Return each check's state and notes."""
    summaries = []
    for name, observations in checkup.items():
        notes = [f"Not checked: {each.cause}." for each in observations if isinstance(each, Unchecked)]
        notes += [each.text for each in observations if isinstance(each, Remark)]
        summaries.append(CheckSummary(name, _choose_state(observations), notes))
    return summaries


def _choose_state(observations: list[Observation]) -> CheckState:
    kinds = {type(observation) for observation in observations}
    if Reason in kinds:
        return "failed"
    if Unchecked in kinds:
        return "open"
    if Remark in kinds:
        return "warning"
    return "passed"


def render_checks(checks: list[CheckSummary], commit: str) -> str:
    """Return the list of checks for a terminal. An empty `commit` means the work tree."""
    subject = f"commit {commit[:12]}" if commit else "the work tree"
    lines = [f"Checked {subject}:"]
    for check in checks:
        lines += _render_check(check)
    if any(check.state == "failed" for check in checks):
        lines.append("")  # the reasons follow
    return "\n".join(lines)


def _render_check(check: CheckSummary) -> Iterator[str]:
    title = f"  {MARKS[check.state]} {style(check.name.capitalize(), bold=True)}"
    notes = printable(" ".join(check.notes), 2000)
    if not check.notes:
        yield title
    elif check.state == "failed":  # the cause comes with the reasons, and a note must not be taken for it
        yield title
        yield f"    {MARKS['warning']} {notes}"
    else:
        yield f"{title}. {notes}"


def render_conclusion(conclusion: Conclusion) -> str:
    """Return the conclusion for a terminal."""
    lines = [""]
    if conclusion.proves:
        lines.append(
            style("With these files on the base branch, a pass would prove of a pull request:", bold=True)
        )
        lines += [f"  - {sentence}" for sentence in conclusion.proves]
    else:
        lines.append(style("A pass would prove nothing yet: the cases do not load.", bold=True))
    if conclusion.does_not_rule_out:
        lines.append(style("It would not rule out:", bold=True))
        lines += [f"  - {sentence}" for sentence in conclusion.does_not_rule_out]
    lines += ["", f"{style('Next:', bold=True)} {printable(conclusion.next, 2000)}"]
    return "\n".join(lines)
