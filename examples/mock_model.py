"""A mock model on loopback, with OpenAI's chat, responses and embeddings and Anthropic's messages, streamed or not.

    python examples/mock_model.py [--port 8399]

Asked "What is 17 + 25?" it is right 60% of the time, or 85% if the prompt says "step by step". Asked to compare an
"Expected:" line with an "Answer:" line it says CORRECT or INCORRECT, and errs 5% of the time. It takes any key.

Tests and benchmarks use `MockModel`, which also counts calls and can be told to fail. It needs only Python.
"""

import argparse
import contextlib
import hashlib
import json
import random
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self

Json = dict[str, Any]
Answerer = Callable[[str, random.Random], str]  # takes the prompt's text


def answer_noisily(prompt: str, chance: random.Random) -> str:
    """Add two numbers or judge an answer, with the error rates above. To anything else, say a random number."""
    judged = re.search(r"Expected: (.*)\nAnswer: (.*)", prompt)
    if judged:
        is_correct = judged[1].strip() == judged[2].strip()
        is_misjudged = chance.random() < 0.05
        return "CORRECT" if is_correct != is_misjudged else "INCORRECT"
    numbers = re.search(r"(\d+) \+ (\d+)", prompt)
    if not numbers:
        return f"My number is {chance.randrange(10**9)}"
    total = int(numbers[1]) + int(numbers[2])
    skill = 0.85 if "step by step" in prompt else 0.6
    return str(total if chance.random() < skill else total + chance.randint(1, 9))


class Received(NamedTuple):
    path: str
    headers: dict[str, str]
    body: Json


class Fault(NamedTuple):
    """What to do in place of one answer. With status 200 the answer is sent, after `seconds` or cut short."""

    status: int = 200
    headers: dict[str, str] = {}
    body: str = '{"error": {"message": "The mock was told to fail."}}'
    seconds: float = 0
    events: int | None = None  # close the connection after this many events of a stream


class MockModel(ThreadingHTTPServer):
    """The server. As a context manager it serves in a thread."""

    request_queue_size = 256

    def __init__(self, answer: Answerer = answer_noisily, *, seed: int | None = None, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"  # Anthropic's base URL
        self.url = f"{self.origin}/v1"  # OpenAI's
        self.answer = answer
        self.seconds = 0.0  # that each answer takes
        self.faults: deque[Fault] = deque()  # for the next calls
        self.received: list[Received] = []
        self.tokens = 0
        self.chance = random.Random(seed)
        self.lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class Completion(NamedTuple):
    """An answer, before it is written in some API's form. A token is a word."""

    request: Json
    text: str
    tokens_in: int

    @property
    def words(self) -> Iterator[str]:
        return (found[0] for found in re.finditer(r"\s*\S+", self.text))

    @property
    def tokens_out(self) -> int:
        return sum(1 for _ in self.words)


class Handler(BaseHTTPRequestHandler):
    server: MockModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        model = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        api = self.path.partition("?")[0].removeprefix("/v1")
        with model.lock:
            model.received.append(Received(self.path, headers, request))
            fault = model.faults.popleft() if model.faults else Fault(200 if api in WRITERS else 404)
        time.sleep(model.seconds + fault.seconds)
        if fault.status != 200:
            self.send_whole(fault.status, fault.body, fault.headers)
            return
        prompt = "\n".join(find_texts([request.get(key) for key in PROMPT_FIELDS]))
        text = "" if api == "/embeddings" else model.answer(prompt, model.chance)
        completion = Completion(request, text, len(prompt.split()))
        with model.lock:
            model.tokens += completion.tokens_in + completion.tokens_out
        write_whole, write_events = WRITERS[api]
        if write_events and request.get("stream"):
            self.send_stream(write_events(completion), fault.events)
        else:
            self.send_whole(200, json.dumps(write_whole(completion)), fault.headers)

    def send_whole(self, status: int, body: str, headers: dict[str, str]) -> None:
        self.send_head(
            status, {"content-type": "application/json", "content-length": len(body.encode())} | headers
        )
        self.wfile.write(body.encode())

    def send_stream(self, events: Iterator[Json | str], most: int | None) -> None:
        self.send_head(
            200, {"content-type": "text/event-stream; charset=utf-8", "transfer-encoding": "chunked"}
        )
        for number, event in enumerate(events):
            if number == most:
                self.close_connection = True
                return
            data = format_event(event).encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def send_head(self, status: int, headers: Json) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


PROMPT_FIELDS = ("system", "instructions", "messages", "input")


def find_texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for member in value:
            yield from find_texts(member)
    elif isinstance(value, dict):
        yield from find_texts([value.get("content"), value.get("text")])


def format_event(event: Json | str) -> str:
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def write_chat(completion: Completion) -> Json:
    message = {"role": "assistant", "content": completion.text}
    return {
        "id": "chatcmpl-mock",
        "object": "chat.completion",
        "created": 0,
        "model": completion.request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": completion.tokens_in,
            "completion_tokens": completion.tokens_out,
            "total_tokens": completion.tokens_in + completion.tokens_out,
        },
    }


def stream_chat(completion: Completion) -> Iterator[Json | str]:
    whole = write_chat(completion)
    chunk = whole | {"object": "chat.completion.chunk", "usage": None}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": None}]}
    for word in completion.words:
        yield chunk | {"choices": [{"index": 0, "delta": {"content": word}, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
    if completion.request.get("stream_options", {}).get("include_usage"):
        yield chunk | {"choices": [], "usage": whole["usage"]}
    yield "[DONE]"


def write_response(completion: Completion) -> Json:
    part = {"type": "output_text", "text": completion.text, "annotations": []}
    message = {
        "id": "msg_mock",
        "type": "message",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }
    return {
        "id": "resp_mock",
        "object": "response",
        "created_at": 0,
        "status": "completed",
        "error": None,
        "model": completion.request["model"],
        "output": [message],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": completion.tokens_in,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": completion.tokens_out,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": completion.tokens_in + completion.tokens_out,
        },
    }


def stream_response(completion: Completion) -> Iterator[Json | str]:
    whole = write_response(completion)
    message = whole["output"][0]
    place = {"item_id": message["id"], "output_index": 0, "content_index": 0}
    yield {
        "type": "response.created",
        "response": whole | {"status": "in_progress", "output": [], "usage": None},
    }
    yield {"type": "response.output_item.added", "output_index": 0, "item": message | {"content": []}}
    yield {"type": "response.content_part.added", **place, "part": message["content"][0] | {"text": ""}}
    for word in completion.words:
        yield {"type": "response.output_text.delta", **place, "delta": word, "logprobs": []}
    yield {"type": "response.output_item.done", "output_index": 0, "item": message}
    yield {"type": "response.completed", "response": whole}


def write_embeddings(completion: Completion) -> Json:
    texts = find_texts(completion.request["input"])
    vectors = [[byte / 255 for byte in hashlib.sha256(text.encode()).digest()[:8]] for text in texts]
    return {
        "object": "list",
        "model": completion.request["model"],
        "data": [{"object": "embedding", "index": n, "embedding": each} for n, each in enumerate(vectors)],
        "usage": {"prompt_tokens": completion.tokens_in, "total_tokens": completion.tokens_in},
    }


def write_message(completion: Completion) -> Json:
    return {
        "id": "msg_mock",
        "type": "message",
        "role": "assistant",
        "model": completion.request["model"],
        "content": [{"type": "text", "text": completion.text}],
        "stop_reason": "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": completion.tokens_in, "output_tokens": completion.tokens_out},
    }


def stream_message(completion: Completion) -> Iterator[Json | str]:
    usage = {"input_tokens": completion.tokens_in, "output_tokens": 1}
    empty = write_message(completion) | {"content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": empty}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    for word in completion.words:
        yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": word}}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": "end_turn", "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": completion.tokens_out}}
    yield {"type": "message_stop"}


WRITERS = {
    "/chat/completions": (write_chat, stream_chat),
    "/responses": (write_response, stream_response),
    "/embeddings": (write_embeddings, None),
    "/messages": (write_message, stream_message),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve a mock model on loopback, until Ctrl-C.")
    parser.add_argument("--port", type=int, default=8399)
    model = MockModel(port=parser.parse_args().port)
    print(f"Serving at {model.url}", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        model.serve_forever()


if __name__ == "__main__":
    main()
