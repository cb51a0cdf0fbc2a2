"""What may be asked of a provider, and how a gateway is configured."""

import json

import pytest

from gatebot.gateway.request_check import check_request
from gatebot.gateway.shapes import Refused
from gatebot.model.gateway import Gateway
from tests.support.gateways import chat, commit_gateway_base

GATEWAY = Gateway(url="https://model.invalid/v1")
CHAT, RESPONSES, MESSAGES = "/chat/completions", "/responses", "/v1/messages"
LINK = "https://elsewhere.invalid/x"
PICTURE = "data:image/png;base64,AAAA"


def check(route, body, gateway=GATEWAY, **headers):
    return check_request(
        gateway, route, headers, body if isinstance(body, bytes) else json.dumps(body).encode()
    )


def respond(**settings):
    return {"model": "mock", "input": "Hello"} | settings


def said(*parts):
    return [{"role": "user", "content": list(parts)}]


def anthropic_image(**source):
    return {"type": "image", "source": source}


@pytest.mark.parametrize(
    ("route", "body", "place"),
    [
        (CHAT, chat(store=True), "store"),
        (CHAT, chat(store=0), "store"),
        (CHAT, chat(web_search_options={}), "web_search_options"),
        (CHAT, chat(models=["another"]), "models"),
        (CHAT, chat(Store=True), "Store"),
        (CHAT, chat(tools=[{"type": "web_search"}]), "tools[0].type"),
        (CHAT, chat([{"type": "image_url", "image_url": {"url": LINK}}]), "content[0].image_url.url"),
        (CHAT, chat([{"type": "image_url", "image_url": LINK}]), "content[0].image_url"),
        (CHAT, chat([{"type": "file", "file": {"file_id": "f"}}]), "file_id"),
        (CHAT, chat([{"type": "file", "file": {"file_data": LINK}}]), "file_data"),
        (CHAT, {"messages": []}, "model"),
        (RESPONSES, respond(store=True), "store"),
        (RESPONSES, respond(background=True), "background"),
        (RESPONSES, respond(previous_response_id="r"), "previous_response_id"),
        (RESPONSES, respond(prompt_cache_options={"comparison_response_id": "r"}), "comparison_response_id"),
        (RESPONSES, respond(reasoning={"experimental": {"persistent": {}}}), "reasoning.experimental"),
        (RESPONSES, respond(conversation="c"), "conversation"),
        (RESPONSES, respond(prompt={"id": "p"}), "prompt"),
        (RESPONSES, respond(tools=[{"type": "mcp", "server_url": LINK}]), "tools[0].type"),
        (RESPONSES, respond(tool_choice={"type": "web_search_preview"}), "tool_choice.type"),
        (RESPONSES, respond(input=[{"type": "item_reference", "id": "i"}]), "input[0].type"),
        (RESPONSES, respond(input=[{"id": "i"}]), "input[0].role"),
        (RESPONSES, respond(input=[{"type": "additional_tools", "tools": []}]), "input[0].type"),
        (RESPONSES, respond(input=said({"type": "input_file", "file_url": LINK})), "file_url"),
        (RESPONSES, respond(input=said({"type": "input_image", "image_url": LINK})), "image_url"),
        ("/embeddings", respond(input=[{"image": LINK}]), "input"),
        (MESSAGES, chat(tools=[{"type": "web_fetch_20250910", "name": "web_fetch"}]), "tools[0].type"),
        (MESSAGES, chat(mcp_servers=[]), "mcp_servers"),
        (MESSAGES, chat(container="c"), "container"),
        (MESSAGES, chat(fallbacks=[{"model": "another"}]), "fallbacks"),
        (MESSAGES, chat([anthropic_image(type="url", url=LINK)]), "source.type"),
        (MESSAGES, chat([{"type": "tool_result", "content": [anthropic_image(type="url")]}]), "source.type"),
    ],
)
def test_what_would_fetch_or_keep_data_is_refused_by_name(route, body, place):
    with pytest.raises(Refused) as refused:
        check(route, body)
    assert f"{place}`" in refused.value.message


@pytest.mark.parametrize(
    ("route", "body"),
    [
        (CHAT, chat([{"type": "image_url", "image_url": {"url": PICTURE}}, {"type": "text", "text": LINK}])),
        (
            CHAT,
            chat(
                tools=[{"type": "function", "function": {"name": "web_search", "parameters": {"url": LINK}}}]
            ),
        ),
        (RESPONSES, respond(input=said({"type": "input_image", "image_url": PICTURE}), store=False)),
        (RESPONSES, respond(reasoning={"effort": "low"}, prompt_cache_options={"ttl": "30m"}, store=False)),
        ("/embeddings", respond(input=[[1, 2], [3]])),
        (
            MESSAGES,
            chat([anthropic_image(type="base64", data="AAAA")], tools=[{"name": "t", "input_schema": {}}]),
        ),
    ],
)
def test_ordinary_requests_go_on_unchanged(route, body):
    assert json.loads(check(route, body).body) == body


@pytest.mark.parametrize(
    "route",
    [
        "/files",
        "/responses/r",
        "/../files",
        "//chat/completions",
        f"{CHAT}?a=b",
        f"{CHAT}/",
        f"{MESSAGES}/batches",
    ],
)
def test_other_paths_are_refused(route):
    with pytest.raises(Refused) as refused:
        check(route, chat())
    assert refused.value.status == 404


@pytest.mark.parametrize(
    "body", [b"", b"[]", b"\xff", b"[" * 100_000, b'{"model": "m", "n": 1e999}', b'{"n": NaN}']
)
def test_a_malformed_body_is_refused(body):
    with pytest.raises(Refused):
        check(CHAT, body)


def test_only_listed_models_may_be_asked_for():
    listing = GATEWAY.replace(models=["mock", "my-search"])
    assert check(CHAT, chat(model="my-search"), listing)
    for gateway, model in [(listing, "other"), (listing, "mock:online"), (GATEWAY, "gpt-4o-search-preview")]:
        with pytest.raises(Refused) as refused:
            check(CHAT, chat(model=model), gateway)
        assert refused.value.status == 403


def test_the_provider_reads_what_was_checked():
    twice = b'{"model": "other", "store": true, "model": "mock", "store": false}'
    assert check(CHAT, twice, GATEWAY.replace(models=["mock"])).body == b'{"model":"mock","store":false}'


def test_openai_is_told_not_to_store():
    assert json.loads(check(RESPONSES, respond(store=None)).body)["store"] is False
    assert json.loads(check(CHAT, chat(), Gateway(url="https://api.openai.com/v1")).body)["store"] is False


def test_requests_are_identical_when_all_that_the_provider_sees_is():
    def digest(body, **headers):
        return check(MESSAGES, body, **headers).digest()

    assert digest(chat()) == digest(json.dumps(dict(reversed(chat().items())), indent=1).encode(), cookie="a")
    assert len({digest(chat()), digest(chat(temperature=2)), digest(chat(), **{"anthropic-beta": "b"})}) == 3


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"gateway": {"url": "http://model.invalid/v1"}}, "plain http"),
        ({"gateway": {"url": "http://127.0.0.1.model.invalid"}}, "plain http"),
        ({"gateway": {"url": "model.invalid"}}, "must be a URL"),
        ({"gateway": {"url": "https://me:secret@model.invalid"}}, "no user"),
        ({"gateways": ["modle"]}, "there is no [gateways.modle]"),
        ({"gateways": ["model", "model"]}, "`url_env` of its own"),
        ({"env": ["OPENAI_API_KEY"]}, "would hand OPENAI_API_KEY to the arms"),
    ],
)
def test_a_mistaken_configuration_is_explained(settings, words, repo, gate):
    commit_gateway_base(repo, GATEWAY.url, **settings)
    ran = gate({"notes.txt": ""})
    assert ran.codes == ["invalid-config"]
    assert words in ran.message
