"""The fuzz target for the gateway's check of a request, and its seeds."""

import json

from gatebot.errors import GateError
from gatebot.gateway.request_check import check_request
from gatebot.gateway.shapes import Refused
from gatebot.model.gateway import Gateway

GATEWAY = Gateway(url="https://model.invalid/v1", models=["m"])
PICTURE = "data:image/png;base64,AAAA"
LINK = {"type": "text", "text": "https://elsewhere.invalid"}  # for a mutation to move to where it must not be
SEEDS = {
    "/chat/completions": {
        "messages": [
            {"role": "user", "content": [LINK, {"type": "image_url", "image_url": {"url": PICTURE}}]}
        ],
        "tools": [{"type": "function", "function": {"name": "web_search"}}],
        "stream": True,
        "stream_options": {"include_usage": False},
        "store": False,
    },
    "/responses": {
        "input": [{"role": "user", "content": [{"type": "input_image", "image_url": PICTURE}]}],
        "instructions": LINK["text"],
        "tools": [{"type": "function", "name": "mcp", "strict": True}],
        "background": False,
    },
    "/embeddings": {"input": ["a", [1, 2]]},
    "/v1/messages?beta=true": {
        "messages": [
            {
                "role": "user",
                "content": [LINK, {"type": "image", "source": {"type": "base64", "data": "url"}}],
            }
        ],
        "tools": [{"type": "custom", "name": "web_search_20250305", "input_schema": {}}],
    },
}


def list_request_seeds():
    return [f"{route}\n{json.dumps({'model': 'm'} | body)}".encode() for route, body in SEEDS.items()]


def requests(route, body):
    """The body is a call to a model. What is sent on stays at the one URL, fetches nothing, and is kept nowhere."""
    try:
        request = check_request(GATEWAY, route, {}, body)
    except Refused as refusal:
        raise GateError("usage", refusal.message) from refusal
    assert request.url.removesuffix("?beta=true") == GATEWAY.url + request.api
    assert check_request(GATEWAY, route, {}, request.body).body == request.body
    sent = json.loads(request.body)
    assert sent["model"] == "m"
    assert not sent.get("store") and not sent.get("background")
    assert not any(
        "search" in str(tool.get("type")) or tool.get("type") == "mcp" for tool in sent.get("tools", [])
    )
    for message in sent.get("messages", []):
        content = message.get("content")
        for part in content if isinstance(content, list) else []:
            assert ((part.get("image_url") or {}).get("url") or "data:").startswith("data:")
            assert part["type"] != "image" or (part.get("source") or {}).get("type") != "url"
