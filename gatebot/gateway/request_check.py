"""Deciding whether a request may go to the provider, and writing it anew so that only what was checked is sent."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pydantic_core import from_json

from gatebot.gateway.anthropic_api import MESSAGES
from gatebot.gateway.openai_api import CHAT, EMBEDDINGS, RESPONSES
from gatebot.gateway.shapes import Refused, refuse
from gatebot.model.gateway import Gateway
from gatebot.text import printable

APIS = {"/chat/completions": CHAT, "/responses": RESPONSES, "/embeddings": EMBEDDINGS, "/messages": MESSAGES}
BETA_QUERY = "beta=true"  # Anthropic's SDK adds it to calls of `client.beta`
ANTHROPIC_HEADERS = ("anthropic-version", "anthropic-beta")
HEADER_VALUE = re.compile(r"[\w.-]+(, ?[\w.-]+)*", re.ASCII)
# These search the web without being given a tool.
SEARCHING_MODEL = re.compile(r"search|:online|sonar|compound", re.IGNORECASE)


class CheckedRequest(NamedTuple):
    """All that the provider is sent, but for the key."""

    api: str  # a key of APIS
    url: str
    headers: Mapping[str, str]
    body: bytes
    hides_usage: bool  # the gateway asked for a stream's usage, and the caller does not expect it

    def digest(self) -> bytes:
        """Return what two requests have in common exactly when they are identical."""
        head = json.dumps([self.url, self.headers, self.hides_usage])
        return hashlib.sha256(head.encode() + self.body).digest()


def check_request(gateway: Gateway, route: str, headers: Mapping[str, str], body: bytes) -> CheckedRequest:
    """Return the request to send for a POST to `route`, which follows the gateway's address. Raise `Refused`."""
    path, _, query = route.partition("?")
    api = path.removeprefix("/v1")
    is_anthropic = api == "/messages"
    if api not in APIS or (query and not (is_anthropic and query == BETA_QUERY)):
        raise refuse_route(route)
    document = _parse(body)
    APIS[api](document, "")
    _check_model(gateway, document.get("model"))

    # OpenAI stores unless it is told not to. Other providers of its chat API reject the field.
    is_openai = (urlsplit(gateway.url).hostname or "").endswith(".openai.com")
    if api == "/responses" or (api == "/chat/completions" and is_openai):
        document["store"] = False
    hides_usage = False
    if api == "/chat/completions" and document.get("stream"):
        options = document.get("stream_options", {})
        hides_usage = options.get("include_usage") is not True
        document["stream_options"] = options | {"include_usage": True}

    url = gateway.url + (api if gateway.url.endswith("/v1") else path)
    return CheckedRequest(
        api=api,
        url=f"{url}?{query}" if query else url,
        headers=_select_anthropic_headers(headers) if is_anthropic else {},
        body=_serialise(document),
        hides_usage=hides_usage,
    )


def refuse_route(route: str) -> Refused:
    return Refused(f"it serves only POST to {', '.join(APIS)}, and not {printable(route, 120)}.", 404)


def _parse(body: bytes) -> dict[str, Any]:
    """Return the body's fields, without those that are null."""
    try:
        document = from_json(body, allow_inf_nan=False)  # it also limits the nesting
    except ValueError as error:
        raise Refused(f"the body is not JSON: {error}.") from error
    if not isinstance(document, dict):
        raise Refused("the body must be a JSON object.")
    return {key: value for key, value in document.items() if value is not None}


def _serialise(document: dict[str, Any]) -> bytes:
    """Sort only the outermost keys: further in, as in a schema, their order can change the reply."""
    ordered = {key: document[key] for key in sorted(document)}
    try:
        return json.dumps(ordered, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except ValueError as error:
        raise Refused("the body has a number that is too large.") from error


def _check_model(gateway: Gateway, model: object) -> None:
    if not isinstance(model, str):
        raise refuse("model", "must name a model")
    if model in gateway.models:
        return
    name = printable(model, 80)
    if gateway.models:
        raise Refused(f"the model {name} is not in `models`, which has {', '.join(gateway.models)}.", 403)
    if SEARCHING_MODEL.search(model):
        raise Refused(f"the model {name} may search the web. If it does not, list it in `models`.", 403)


def _select_anthropic_headers(headers: Mapping[str, str]) -> dict[str, str]:
    selected = {name: headers[name] for name in ANTHROPIC_HEADERS if headers.get(name)}
    for name, value in selected.items():
        if len(value) > 1000 or not HEADER_VALUE.fullmatch(value):
            raise refuse(name, "must be a list of names")
    return selected
