"""`/gatebot approve` and `/gatebot waive` in a pull request's comments, and whose word counts."""

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

from gatebot.errors import GateError
from gatebot.github.api.client import IDENTITY, Client, login_of
from gatebot.model.config import Protect
from gatebot.model.protection import Waiver
from gatebot.text import printable

# Unindented, so that a quotation in a reply is no command.
COMMAND = re.compile(r"^/gatebot[ \t]+(approve|waive)\b[ \t]*(\S*)(.*)", re.MULTILINE)
MENTION = re.compile(r"^(?![ \t]*>).*/gatebot[ \t]+(approve|waive)[ \t]+[0-9a-f]{40}", re.MULTILINE)
HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)  # a reviewer of the thread would not see it
MAX_REFUSALS = 2  # the latest

# The REST API shows an edit only as a later second, which a quick one does not have.
QUERY = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      author { ...actor }
      comments(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { body lastEditedAt author { ...actor } }
      }
    }
  }
}
fragment actor on Actor { __typename login }
"""


class Command(NamedTuple):
    verb: str
    subject: str  # a digest or a commit
    reason: str
    by: str
    edited: bool = False

    def refused(self, cause: str) -> str:
        noun = "approval" if self.verb == "approve" else "waiver"
        return f"The {noun} by {printable(self.by) or 'a deleted account'} does not count: {cause}."


def commands_in(body: str, by: str, edited: bool = False) -> list[Command]:
    found = COMMAND.findall(HIDDEN.sub("", body)) if by != IDENTITY else []  # gatebot quotes the line to post
    return [Command(verb, subject.lower(), reason.strip(), by, edited) for verb, subject, reason in found]


def is_misplaced(body: str, by: str) -> bool:
    """Whether it has a whole command somewhere in a line that is no quotation."""
    return by != IDENTITY and bool(MENTION.search(HIDDEN.sub("", body)))


class Commands:
    """Those of one pull request, read once."""

    def __init__(self, client: Client, number: int) -> None:
        self._client, self._number = client, number
        self._can_write = cache(client.can_write)

    def approval(self, digest: str | None, terms: Protect) -> tuple[str | None, list[str]]:
        """Who approves these protected changes, or why the attempts do not count."""
        found, refusals = self._first("approve", lambda command: self.fault(command, digest, terms))
        return found.by if found else None, refusals

    def waiver(self, head: str, terms: Protect) -> tuple[Waiver | None, list[str]]:
        found, refusals = self._first("waive", lambda command: self.fault(command, head, terms))
        return Waiver(by=found.by, reason=printable(found.reason, 300)) if found else None, refusals

    def fault(self, command: Command, subject: str | None, terms: Protect) -> str | None:
        """Why it does not count for `subject`, the digest or the head that it has to name."""
        if command.edited:
            return "the comment was edited, which anyone with write access can do, so post a new one"
        if command.verb == "approve":
            if "comment" not in terms.approvals:
                return 'the base\'s protect.approvals does not have "comment"'
            if subject is None:
                return "there is no protected change to approve"
            if command.subject != subject:
                return "it does not name the whole digest of the protected changes as they are now"
        elif command.subject != subject:
            return "it does not name the whole id of the head commit"
        elif not any(letter.isalnum() for letter in re.sub(r"<[^<>]*>", "", command.reason)):
            return "it gives no reason"
        if terms.approvers and command.by.lower() not in map(str.lower, terms.approvers):
            return "the base's protect.approvers does not list them"
        return self.lack_of_standing(command.by, self._thread[0])

    def lack_of_standing(self, login: str, author: str) -> str | None:
        if login.endswith("[bot]"):
            return "it is a bot"
        if login and login.lower() == author.lower():
            return "they are the pull request's author"
        return None if login and self._can_write(login) else "they have no write access"

    def _first(self, verb: str, fault: Callable[[Command], str | None]) -> tuple[Command | None, list[str]]:
        refusals = []
        for command in self._thread[1]:
            if command.verb == verb:
                if not (cause := fault(command)):
                    return command, []
                refusals.append(command.refused(cause))
        return None, list(dict.fromkeys(refusals))[-MAX_REFUSALS:]

    @cached_property
    def _thread(self) -> tuple[str, list[Command]]:
        """The pull request's author, and the commands in the order of their posting."""
        author, commands = "", []
        for pull in self._pages():
            author = login_of(pull["author"])
            for comment in pull["comments"]["nodes"]:
                edited = comment["lastEditedAt"] is not None
                commands += commands_in(comment["body"], login_of(comment["author"]), edited)
        return author, commands

    def _pages(self) -> Iterator[dict[str, Any]]:
        purpose, cursor = f"read the comments of pull request #{self._number}", None
        while True:
            reply = self._client.query(purpose, QUERY, number=self._number, after=cursor)
            if reply.get("errors"):  # a field that failed is null, which would read as "never edited"
                raise GateError(
                    "github-failed", f"Cannot {purpose}: part of the reply is missing.", "Re-run the job."
                )
            pull = reply["data"]["repository"]["pullRequest"]
            yield pull
            if not pull["comments"]["pageInfo"]["hasNextPage"]:
                return
            cursor = pull["comments"]["pageInfo"]["endCursor"]
