"""Gathers the facts from which `policy.approvals` decides whose comment counts."""

from functools import cached_property
from typing import NamedTuple

import github

from gatebot.errors import GateError
from gatebot.github.api.client import Client
from gatebot.github.api.graphql import ACTOR_FRAGMENT, query_pages, read_login
from gatebot.github.api.retries import call_with_retries
from gatebot.policy.slash_commands import SlashCommand, parse_slash_commands
from gatebot.text import printable

# Not the REST API: it shows an edit only as a later second, which a quick edit does not have.
QUERY = (
    """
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
"""
    + ACTOR_FRAGMENT
)


class _Thread(NamedTuple):
    author: str
    commands: list[SlashCommand]


class GitHubDiscussion:
    """One pull request's discussion. Each fact is read when it is first needed, and only once."""

    def __init__(self, client: Client, number: int) -> None:
        self._client = client
        self._number = number
        self._write_access: dict[str, bool] = {}

    @property
    def author(self) -> str:
        """Return the login of the pull request's author."""
        return self._thread.author

    @property
    def commands(self) -> list[SlashCommand]:
        """Return the commands in the order of their posting."""
        return self._thread.commands

    def can_write(self, login: str) -> bool:
        """Return whether this account has write access to the repository."""
        if login not in self._write_access:
            self._write_access[login] = call_with_retries(
                f"read the permission of {printable(login)}", lambda: self._read_write_access(login)
            )
        return self._write_access[login]

    def _read_write_access(self, login: str) -> bool:
        try:
            return self._client.repository.get_collaborator_permission(login) in ("admin", "write")
        except github.GithubException as error:
            if error.status == 404:  # "Not Found" or, for an App, "is not a user"
                return False
            raise

    @cached_property
    def _thread(self) -> _Thread:
        purpose = f"read the comments of pull request #{self._number}"
        author = ""
        commands = []
        for reply in query_pages(
            self._client, purpose, QUERY, ["pullRequest", "comments"], number=self._number
        ):
            if reply.get("errors"):  # a field that failed is null, which would read as "never edited"
                raise GateError(
                    "github-failed", f"Cannot {purpose}: part of the reply is missing.", "Re-run the job."
                )
            pull = reply["data"]["repository"]["pullRequest"]
            author = read_login(pull["author"])
            for comment in pull["comments"]["nodes"]:
                edited = comment["lastEditedAt"] is not None
                commands += parse_slash_commands(comment["body"], read_login(comment["author"]), edited)
        return _Thread(author, commands)
