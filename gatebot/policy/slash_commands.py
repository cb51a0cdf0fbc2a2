"""Finds `/gatebot approve` and `/gatebot waive` in the text of a comment."""

import re
from typing import NamedTuple

WORKFLOW_LOGIN = "github-actions[bot]"  # the author of whatever a workflow's own token writes

# Unindented, so that a quotation in a reply is no command.
COMMAND = re.compile(r"^/gatebot[ \t]+(approve|waive)\b[ \t]*(\S*)(.*)", re.MULTILINE)
COMMAND_ANYWHERE = re.compile(r"^(?![ \t]*>).*/gatebot[ \t]+(approve|waive)[ \t]+[0-9a-f]{40}", re.MULTILINE)
HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


class SlashCommand(NamedTuple):
    """One command in a comment, whether or not it counts."""

    verb: str  # "approve" or "waive"
    subject: str  # the digest of the protected changes, or the head commit
    reason: str
    by: str  # empty for a deleted account
    edited: bool = False


def parse_slash_commands(body: str, by: str, edited: bool = False) -> list[SlashCommand]:
    """Return the commands in a comment, in the order of their lines."""
    return [
        SlashCommand(verb, subject.lower(), reason.strip(), by, edited)
        for verb, subject, reason in COMMAND.findall(_select_command_text(body, by))
    ]


def has_misplaced_command(body: str, by: str) -> bool:
    """Return whether a comment has no command, but the text of one inside a line that is no quotation."""
    text = _select_command_text(body, by)
    return bool(COMMAND_ANYWHERE.search(text)) and not COMMAND.search(text)


def _select_command_text(body: str, by: str) -> str:
    """Return the part of a comment in which a command may stand."""
    if by == WORKFLOW_LOGIN:  # gatebot's own comments quote the line to post
        return ""
    return HTML_COMMENT.sub("", body)  # a reviewer of the thread would not see it
