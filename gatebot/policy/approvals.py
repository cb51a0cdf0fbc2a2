"""Decides whose comment approves a protected change or waives a block, and says why another does not."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from gatebot.model.config import Protect
from gatebot.model.protection import Protection, Waiver
from gatebot.policy.logins import is_bot
from gatebot.policy.slash_commands import SlashCommand
from gatebot.text import printable

MAX_PROBLEMS = 2  # only the latest commands that do not count are explained
MAX_REASON_LENGTH = 300
PLACEHOLDER = re.compile(r"<[^<>]*>")  # such as the "<reason>" in the line that gatebot offers


class Discussion(Protocol):
    """The facts about a pull request's comments. Each is asked for only if the decision depends on it."""

    @property
    def author(self) -> str:
        """Return the login of the pull request's author."""

    @property
    def commands(self) -> Sequence[SlashCommand]:
        """Return the commands in the order of their posting."""

    def can_write(self, login: str) -> bool:
        """Return whether this account has write access to the repository."""


def find_approver(
    discussion: Discussion, digest: str | None, settings: Protect
) -> tuple[str | None, list[str]]:
    """Return who approves the protected changes with this digest or, if nobody does, the problems."""
    command, problems = _find_valid_command(discussion, "approve", digest, settings)
    if command is None:
        return None, problems
    return command.by, []


def find_waiver(discussion: Discussion, head: str, settings: Protect) -> tuple[Waiver | None, list[str]]:
    """Return the waiver for this head or, if there is none, the problems."""
    command, problems = _find_valid_command(discussion, "waive", head, settings)
    if command is None:
        return None, problems
    return Waiver(by=command.by, reason=printable(command.reason, MAX_REASON_LENGTH)), []


def find_withdrawn(
    discussion: Discussion, settings: Protect, *, protection: Protection | None, waived_head: str | None
) -> Literal["approval", "waiver"] | None:
    """Return which comment that a pass rests on has stopped counting, if any has.

    `waived_head` is None if the pass needed no waiver.
    """
    if protection and protection.approval and protection.approval.method == "comment":
        approver, _ = find_approver(discussion, protection.digest, settings)
        if not approver:
            return "approval"
    if waived_head:
        waiver, _ = find_waiver(discussion, waived_head, settings)
        if not waiver:
            return "waiver"
    return None


def explain_invalid_command(
    discussion: Discussion, command: SlashCommand, subject: str | None, settings: Protect
) -> str | None:
    """Return a sentence that says why a command does not count, or None if it counts.

    `subject` is the digest or the head that the command has to name.
    """
    problem = _find_command_problem(discussion, command, subject, settings)
    if problem is None:
        return None
    noun = "approval" if command.verb == "approve" else "waiver"
    commenter = printable(command.by) or "a deleted account"
    return f"The {noun} by {commenter} does not count: {problem}."


def find_commenter_problem(login: str, author: str, can_write: Callable[[str], bool]) -> str | None:
    """Return why this account can neither approve nor waive `author`'s pull request, or None if it can."""
    if is_bot(login):
        return "it is a bot"
    if login and login.lower() == author.lower():
        return "they are the pull request's author"
    if not login or not can_write(login):
        return "they have no write access"
    return None


def _find_valid_command(
    discussion: Discussion, verb: str, subject: str | None, settings: Protect
) -> tuple[SlashCommand | None, list[str]]:
    """Return the first command with this verb that counts or, if none does, the latest problems."""
    problems: list[str] = []
    for command in discussion.commands:
        if command.verb != verb:
            continue
        problem = explain_invalid_command(discussion, command, subject, settings)
        if problem is None:
            return command, []
        if problem not in problems:
            problems.append(problem)
    return None, problems[-MAX_PROBLEMS:]


def _find_command_problem(
    discussion: Discussion, command: SlashCommand, subject: str | None, settings: Protect
) -> str | None:
    if command.edited:
        return "the comment was edited, which anyone with write access can do, so post a new one"
    if command.verb == "approve":
        problem = _find_approval_problem(command, subject, settings)
    else:
        problem = _find_waiver_problem(command, subject)
    if problem:
        return problem
    approvers = [login.lower() for login in settings.approvers]
    if approvers and command.by.lower() not in approvers:
        return "the base's protect.approvers does not list them"
    return find_commenter_problem(command.by, discussion.author, discussion.can_write)


def _find_approval_problem(command: SlashCommand, digest: str | None, settings: Protect) -> str | None:
    if "comment" not in settings.approvals:
        return 'the base\'s protect.approvals does not have "comment"'
    if digest is None:
        return "there is no protected change to approve"
    if command.subject != digest:
        return "it does not name the whole digest of the protected changes as they are now"
    return None


def _find_waiver_problem(command: SlashCommand, head: str | None) -> str | None:
    if command.subject != head:
        return "it does not name the whole id of the head commit"
    reason = PLACEHOLDER.sub("", command.reason)
    if not any(character.isalnum() for character in reason):
        return "it gives no reason"
    return None
