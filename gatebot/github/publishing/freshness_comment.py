"""Words the freshness comment. It names neither the sweep's time nor the base's tip, so it rarely changes."""

from gatebot.github.api.statuses import CommitStatus
from gatebot.github.publishing.base_branches import EvidenceCheck
from gatebot.model.freshness import FreshnessReport
from gatebot.report.escaping import escape_prose
from gatebot.report.wording import format_time

FRESHNESS_MARKER = "<!-- gatebot:freshness -->"
EVIDENCE_REPLACED = (
    "### gatebot: freshness\n\nA new verdict has replaced the evidence that this comment was about.\n"
)
TITLES = {
    "success": "✅ gatebot: the evidence is fresh",
    "failure": "⛔ gatebot: the evidence is stale",
    "error": "⚠️ gatebot: the evidence could not be checked",
}
MAX_REASONS = 10


def render_freshness_comment(check: EvidenceCheck) -> str:
    """Return the comment as Markdown."""
    paragraphs = [f"### {TITLES[check.status.state]}"]
    if check.unproven:
        paragraphs.append(escape_prose(f"{check.unproven.message} {check.unproven.advice}"))
    elif check.report and check.report.reasons:
        reasons = check.report.reasons[:MAX_REASONS]
        paragraphs.append("\n".join(f"- {escape_prose(reason.message)}" for reason in reasons))
    elif check.status.state == "failure":
        paragraphs.append("An earlier check found it stale, and only a new run replaces it.")
    paragraphs.append(_describe_next_step(check.status))
    if check.report:
        paragraphs.append(_render_table(check.report))
    return "\n\n".join(paragraphs) + "\n"


def _describe_next_step(status: CommitStatus) -> str:
    renew = f"push a commit, or choose **Re-run all jobs** on [the gate's run]({status.url})"
    if status.state == "success":
        return f"To renew it, {renew}."
    if status.state == "failure":
        return f"**Next:** {renew}. The `gatebot` status fails until there is a new verdict."
    return "**Next:** remove the cause. The `gatebot` status fails until a sweep can check it."


def _render_table(report: FreshnessReport) -> str:
    columns = {
        "Evaluated at": format_time(report.evaluated_at),
        "Valid until": format_time(report.valid_until),
    }
    cases = report.population
    if cases.unchanged is not None:
        columns["Cases since then"] = (
            f"{cases.added:,} added, {cases.removed:,} removed, "
            f"{cases.changed:,} changed, {cases.unchanged:,} unchanged"
        )
    rows = [list(columns), ["---"] * len(columns), list(columns.values())]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
