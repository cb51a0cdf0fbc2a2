"""What `gatebot staged` prints."""

from collections.abc import Mapping

from click import style

from gatebot.text import counted, printable


def render_staged_warning(rules: Mapping[str, str]) -> str:
    """Return a warning that lists each staged path with the rule that protects it, or "" if there is none."""
    if not rules:
        return ""
    label = style("Warning:", fg="yellow", bold=True)
    lines = [f"{label} This commit changes {counted(len(rules), 'protected file')}."]
    lines += [f"  {printable(path)}  ({printable(rule)})" for path, rule in rules.items()]
    lines.append("If its pull request is in gatebot's scope, it will need an approval.")
    return "\n".join(lines)
