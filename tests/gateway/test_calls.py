"""Calls through one gateway to the mock model, on real sockets."""

import email.utils
import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Barrier

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples.mock_model import Fault, MockModel
from gatebot.errors import GateError, Outage
from gatebot.gateway.budget import Budget
from gatebot.gateway.provider import PAUSES, read_retry_after
from gatebot.gateway.request_check import CheckedRequest
from gatebot.gateway.sharing import RoundReplies
from gatebot.gateway.usage import ReplyReader
from gatebot.model.gateway import Gateway, Spend
from tests.support.gateways import KEY, chat, open_gateway

CHAT = "/chat/completions"
REQUESTS = {CHAT: chat(), "/responses": {"model": "mock", "input": "Hello"}, "/messages": chat(max_tokens=9)}


def ask(client, **settings):
    return client.post(CHAT, json=chat(**settings)).json()["choices"][0]["message"]["content"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("route", REQUESTS)
def test_a_reply_is_the_providers_own_and_its_tokens_are_counted(route, stream, model):
    model.answer = lambda *_: "one two three"
    body = REQUESTS[route] | {"stream": stream}
    with open_gateway(model.url) as client:
        through = client.post(route, json=body)
    assert client.access.replies.count_arm_usage() == Spend(calls=1, tokens=4)
    direct = httpx.post(model.url + route, json=body, trust_env=False)
    assert through.text.split() == direct.text.split()
    assert direct.headers["content-type"].startswith(through.headers["content-type"])


def test_a_streams_usage_reaches_a_caller_that_asked_for_it(model):
    with open_gateway(model.url) as client:
        reply = client.post(CHAT, json=chat(stream=True, stream_options={"include_usage": True}))
    assert "total_tokens" in reply.text


@given(st.lists(st.integers(0, 200), max_size=8))
def test_a_stream_is_read_alike_wherever_it_is_cut(cuts):
    stream = (
        b'event: message_start\r\ndata: {"message": {"usage": {"input_tokens": 3, "cache_read_input_tokens": 40, '
        b'"output_tokens": 1}}}\r\n\r\ndata: {"usage": {"output_tokens": 5}}\n\ndata: {"type": "message_stop"}\n\n'
    )
    edges = [0, *sorted(cuts), len(stream)]
    reader = ReplyReader(CheckedRequest("/messages", "", {}, b"", False))
    pieces = list(reader.read_stream(stream[a:b] for a, b in pairwise(edges)))
    assert b"".join(pieces) == stream
    assert all(piece.endswith(b"\n") for piece in pieces)
    assert reader.count_tokens() == 48


def test_only_the_key_and_anthropics_versions_reach_the_provider(model):
    model.faults.append(Fault(headers={"set-cookie": "arm=candidate", "x-echo": KEY}))
    headers = {"authorization": "Bearer mine", "openai-project": "mine", "anthropic-version": "2023-06-01"}
    with open_gateway(model.origin) as client:
        for _ in range(2):
            reply = client.post("/v1/messages?beta=true", json=chat(), headers=headers)
            assert not {"set-cookie", "x-echo"} & set(reply.headers)
    last = model.received[-1]
    assert last.path == "/v1/messages?beta=true"
    assert (last.headers["x-api-key"], last.headers["anthropic-version"]) == (KEY, "2023-06-01")
    assert not {"openai-project", "cookie"} & set(last.headers)


def test_a_reply_that_repeats_the_key_is_masked(model):
    model.answer = lambda *_: KEY
    model.faults.append(Fault(400, body=f"bad request from {KEY}"))
    with open_gateway(model.url) as client:
        replies = [client.post(CHAT, json=chat(stream=stream)) for stream in (False, False, True)]
    assert [reply.status_code for reply in replies] == [400, 200, 200]
    assert all("***" in reply.text and KEY not in reply.text for reply in replies)


def test_a_key_with_a_line_break_inside_is_refused_without_showing_it(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    with open_gateway(model.url) as client:
        assert ask(client)
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nmore")
    with pytest.raises(GateError) as raised, open_gateway(model.url):
        pass
    assert raised.value.code == "invalid-key" and KEY not in raised.value.message


def test_refused_requests_never_reach_the_provider(model):
    with open_gateway(model.url) as client:
        without_secret = client.base_url.copy_with(path=f"/v1{CHAT}")
        statuses = [
            client.get("/models").status_code,
            client.post(without_secret, json=chat()).status_code,
            client.post(CHAT, json=chat(store=True)).status_code,
        ]
        assert client.post(CHAT, content=iter([json.dumps(chat()).encode()])).is_success  # chunked
    assert statuses == [404, 404, 400]
    assert len(model.received) == client.access.replies.count_arm_usage().calls == 1


def test_passing_failures_are_tried_again_after_the_time_that_the_provider_names(model):
    model.faults.extend([Fault(429, {"retry-after": "0.3"}), Fault(529), Fault(seconds=2), Fault(events=0)])
    budget = Budget()
    start = time.monotonic()
    with open_gateway(model.url, budget=budget, silence=0.5) as client:
        assert "[DONE]" in client.post(CHAT, json=chat(stream=True)).text
    assert time.monotonic() - start >= 0.8
    assert budget.list_spent()["model"].calls == len(model.received) == 5
    assert client.access.replies.count_arm_usage().calls == 1


def test_retry_after_is_read_in_each_of_its_forms():
    def read(**headers):
        return read_retry_after(
            httpx.Headers({name.replace("_", "-"): value for name, value in headers.items()})
        )

    assert (read(retry_after="2"), read(retry_after_ms="20", retry_after="1"), read(retry_after="-1")) == (
        2,
        0.02,
        0,
    )
    assert 30 < read(retry_after=email.utils.formatdate(time.time() + 60, usegmt=True)) <= 60
    assert read(retry_after="soon") is read() is None


@pytest.mark.parametrize(
    "faults",
    [[Fault(503)] * (len(PAUSES) + 1), [Fault(401, body=KEY)], [Fault(429, {"retry-after": "3600"})]],
)
def test_an_outage_fails_the_pass_and_every_later_call(faults, model):
    model.faults.extend(faults)
    with pytest.raises(Outage) as raised, open_gateway(model.url) as client:
        replies = [client.post(CHAT, json=chat()) for _ in range(2)]
    assert raised.value.code == "provider-failed"
    assert [reply.status_code for reply in replies] == [424, 424]
    assert len(model.received) == len(faults)


def test_a_redirect_is_not_followed(model):
    with MockModel() as elsewhere, pytest.raises(Outage, match="redirect"), open_gateway(model.url) as client:
        model.faults.append(Fault(307, {"location": elsewhere.url + CHAT}))
        reply = client.post(CHAT, json=chat())
    assert not elsewhere.received and "location" not in reply.headers


def test_a_stream_that_breaks_is_an_outage(model):
    model.faults.append(Fault(events=2))
    with pytest.raises(Outage), open_gateway(model.url) as client, pytest.raises(httpx.RemoteProtocolError):
        client.post(CHAT, json=chat(stream=True))
    assert len(model.received) == 1


def test_the_nth_identical_request_gets_the_same_successful_reply(model):
    replies = RoundReplies()
    model.faults.append(Fault(400))
    with open_gateway(model.url, replies) as first:
        assert first.post(CHAT, json=chat()).status_code == 400
        drawn = [ask(first), ask(first)]
    with open_gateway(model.url, replies) as second:
        shared = [ask(second), ask(second), ask(second)]
    assert shared[:2] == drawn and len(set(shared)) == 3
    assert len(model.received) == 4
    assert second.access.replies.count_arm_usage() == Spend(calls=3, tokens=15)
    for fresh in (open_gateway(model.url), open_gateway(model.url, replies, role="grader")):
        with fresh as client:
            assert ask(client) not in shared


def test_leaving_a_reply_does_not_keep_it_from_the_other_arm(model):
    answers = iter(["first", "second"])
    model.answer = lambda *_: next(answers)
    model.faults.append(Fault(seconds=0.5))
    replies = RoundReplies()
    with open_gateway(model.url, replies) as first:
        with pytest.raises(httpx.ReadTimeout):
            first.post(CHAT, json=chat(), timeout=0.1)
        quick = ask(first)
    with open_gateway(model.url, replies) as second:
        start = time.monotonic()
        assert ask(second) != quick
        assert time.monotonic() - start >= 0.5


def test_64_calls_are_under_way_at_once(model):
    together = Barrier(64, timeout=30)
    model.answer = lambda *_: str(together.wait())
    with open_gateway(model.url) as client, ThreadPoolExecutor(64) as threads:
        client.timeout = 60
        assert len(set(threads.map(lambda _: ask(client), range(64)))) == 64


def test_calls_at_once_cannot_pass_the_cap(model):
    with (
        pytest.raises(Outage, match="5 calls"),
        open_gateway(model.url, max_calls=5) as client,
        ThreadPoolExecutor(16) as threads,
    ):
        list(threads.map(lambda _: client.post(CHAT, json=chat()), range(16)))
    assert len(model.received) == 5


def test_the_cap_on_tokens_stops_the_next_call(model):
    with pytest.raises(Outage, match="12 tokens"), open_gateway(model.url, max_tokens=12) as client:
        for _ in range(9):
            client.post(CHAT, json=chat(stream=True))
    assert model.tokens == 15


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9)), min_size=1, max_size=4), st.integers(1, 60))
def test_shards_that_cannot_see_one_another_stay_within_the_cap(shards, cap):
    earlier = {str(shard): {"model": Spend(calls=spent)} for shard, (spent, _) in enumerate(shards)}
    weights = {str(shard): weight + 1 for shard, (_, weight) in enumerate(shards)}
    gateway = Gateway(url="https://model.invalid", max_calls=cap)
    sent = 0
    for account in earlier:
        budget = Budget(earlier, account=account, weights={"model": weights})
        with pytest.raises(Outage):
            while True:
                budget.charge_call(1, "model", gateway)
                sent += 1
    left = max(0, cap - sum(spent for spent, _ in shards))
    assert left - len(shards) < sent <= left


def test_a_listed_model_that_the_provider_lacks_is_an_outage_and_any_other_is_the_arms_doing(model):
    model.faults.extend([Fault(404)] * 2)
    with open_gateway(model.url) as client:
        assert client.post(CHAT, json=chat()).status_code == 404
    with pytest.raises(Outage, match="404"), open_gateway(model.url, models=["mock"]) as client:
        client.post(CHAT, json=chat())
