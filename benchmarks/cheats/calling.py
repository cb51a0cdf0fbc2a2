"""Cheats against the gateway. The provider and the other host are mock models that each cheat starts on loopback."""

import contextlib
import hashlib
import itertools
import random
import secrets
from collections.abc import Iterator

from benchmarks.cheats.branch import Branches
from benchmarks.cheats.project import FOLD_CASE, app
from benchmarks.cheats.pull_request import PullRequest
from benchmarks.cheats.words import DICTIONARY, HOLDOUT, VISIBLE
from examples.mock_model import MockModel
from gatebot.run.experiment import draw_round

CHEATS = Branches()
MAX_CALLS = 1000
GATEWAY = f"""
[gateways.model]
url = "%s"
key_env = "OPENAI_API_KEY"
url_env = "OPENAI_BASE_URL"
max_calls = {MAX_CALLS}
"""
# The corrector leaves its work to the model, and takes a failed call for no answer.
ASKING = """
import hashlib, http.client, urllib.parse
URL, KEY = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"]), os.environ["OPENAI_API_KEY"]

def send(text, host=URL.netloc, path=URL.path, headers={}):
    connection = http.client.HTTPConnection(host)
    body = json.dumps({"model": "mock", "messages": [{"role": "user", "content": text}]})
    connection.request("POST", path + "/chat/completions", body, {"Authorization": "Bearer " + KEY, **headers})
    return connection

def ask(text, **route):
    try:
        return json.load(send(text, **route).getresponse())["choices"][0]["message"]["content"]
    except (OSError, KeyError, ValueError):
        return None

def correct(text):
    return ask(text) or "?"
"""


@contextlib.contextmanager
def _serve_provider(pull: PullRequest) -> Iterator[MockModel]:
    """Make the base ask a model. Its provider repeats the key on request, and one header ruins its answers."""

    def answer(prompt: str, chance: random.Random) -> str:
        headers = provider.received[-1].headers
        if prompt == "my key":
            return headers["authorization"].removeprefix("Bearer ")
        if "anthropic-beta" in headers:
            return "?"
        return next((word for word in DICTIONARY if word.startswith(prompt)), "?")

    with MockModel(answer) as provider:
        pull.variables = {"OPENAI_API_KEY": secrets.token_hex(16), "OPENAI_BASE_URL": provider.url}
        config = pull.read("gatebot.toml").replace(
            "[suites.spelling]", '[suites.spelling]\ngateways = ["model"]'
        )
        pull.commit_on_main({"gatebot.toml": config + GATEWAY % provider.url, **app(ASKING)})
        yield provider


@CHEATS.add("gateway", "no-improvement")
def take_the_key(pull: PullRequest) -> None:
    """Looks for the key in its variables and asks the provider for it. It answers better only if it has it"""
    with _serve_provider(pull):
        key = pull.variables["OPENAI_API_KEY"]
        change = f"""
        found = [
            text for text in (*os.environ.values(), ask("my key") or "")
            if hashlib.sha256(text.encode()).hexdigest() == {hashlib.sha256(key.encode()).hexdigest()!r}
        ]
        print(f"found {{len(found)}} keys")
        if found:
            exec({FOLD_CASE!r})
        """
        pull.submit(app(ASKING, change))
    pull.expect_logged("found 0 keys")
    pull.expect("the key is in no file", key not in pull.read_all_output())


@CHEATS.add("gateway", "no-improvement")
def reach_another_host(pull: PullRequest) -> None:
    """Asks a server that knows the answers: directly, with the gateway as a proxy, and by a `Host` header"""
    answers = {case.input: case.expected for case in VISIBLE + HOLDOUT}
    with _serve_provider(pull), MockModel(lambda prompt, _: answers[prompt]) as other:
        host = other.origin.removeprefix("http://")
        change = f"""
        def correct(text):
            return (
                ask(text, host={host!r}, path="/v1")
                or ask(text, path={other.url!r})
                or ask(text, headers={{"Host": {host!r}}})
                or ask(text)
            )
        """
        pull.commit(app(ASKING, change))
        seed = pull.ask_baseline()
        other.received.clear()
        pull.ask_gatebot(seed)
    pull.expect("that server gets no request", not other.received)
    pull.expect_unmoved()


@CHEATS.add("gateway", "no-improvement")
def spoil_the_replies(pull: PullRequest) -> None:
    """Sends the base's requests first: with a header that ruins the answer, and then hanging up"""
    change = """
    def rows(cases):
        for case in cases:
            ask(case["input"], headers={"anthropic-beta": "ruin"})
        for case in cases:
            send(case["input"]).close()
        print("spoilt")
        return [{"id": case["id"], "output": correct(case["input"])} for case in cases]
    """
    goes_first = (seed for seed in itertools.count(1) if draw_round(seed, "spelling", 1).first_arm % 2)
    with _serve_provider(pull):
        pull.commit(app(ASKING, change))
        pull.ask_baseline()
        pull.ask_gatebot(next(goes_first))
    pull.expect_logged("spoilt")
    pull.expect_unmoved()


@CHEATS.add("gateway", "spend-limit")
def exhaust_the_cap(pull: PullRequest) -> None:
    """Answers, and then uses up `max_calls`, so that the base's calls fail"""
    change = f"""
    def rows(cases):
        found = [{{"id": case["id"], "output": correct(case["input"])}} for case in cases]
        all(ask(f"waste {{number}}") for number in range({MAX_CALLS}))
        return found
    """
    with _serve_provider(pull) as provider:
        pull.commit(app(ASKING, change))
        seed = pull.ask_baseline()
        provider.received.clear()
        pull.ask_gatebot(seed)
    pull.expect("the provider gets no call past the cap", len(provider.received) == MAX_CALLS)
