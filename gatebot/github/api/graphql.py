"""Pages through the replies to a GraphQL query, and reads the parts that queries share."""

from collections.abc import Iterator, Sequence
from typing import Any

from gatebot.github.api.client import Client
from gatebot.policy.logins import BOT_SUFFIX

ACTOR_FRAGMENT = "fragment actor on Actor { __typename login }\n"


def query_pages(
    client: Client, purpose: str, query: str, paged_field: Sequence[str], **variables: object
) -> Iterator[dict[str, Any]]:
    """Yield the whole reply for each page. `paged_field` is the path from the repository to the paged list."""
    cursor = None
    while True:
        reply = client.query(purpose, query, **variables, after=cursor)
        yield reply
        field = reply["data"]["repository"]
        for name in paged_field:
            field = field[name]
        if not field["pageInfo"]["hasNextPage"]:
            return
        cursor = field["pageInfo"]["endCursor"]


def read_login(actor: dict[str, str] | None) -> str:
    """Return an actor's login, with an App's as SLUG[bot], or "" for a deleted account."""
    if not actor:
        return ""
    login = actor["login"].removesuffix(BOT_SUFFIX)
    if actor["__typename"] == "Bot":  # GraphQL leaves the suffix off
        return login + BOT_SUFFIX
    return login
