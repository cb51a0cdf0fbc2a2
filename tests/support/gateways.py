"""A gated project whose system and judge ask a model through a gateway."""

import contextlib
import textwrap
from pathlib import Path

import httpx

from gatebot.gateway.access import GatewayAccess
from gatebot.gateway.budget import Budget
from gatebot.gateway.provider import Provider
from gatebot.gateway.sharing import RoundReplies
from gatebot.model.gateway import Gateway
from gatebot.sandbox.process import Launch
from tests.support.project import PYTHON, answering, commit_base, table

KEY = "sk-test-0123456789abcdef"

# Both the arms and the grader import it.
CLIENT = """\
import json, os, urllib.error, urllib.request

def post(path, **body):
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + path, json.dumps(body).encode(), headers)
    return urllib.request.urlopen(request)

def ask(prompt, **settings):
    reply = post("/chat/completions", model="mock", messages=[{"role": "user", "content": prompt}], **settings)
    return json.load(reply)["choices"][0]["message"]["content"]

def ask_or_nothing(prompt):
    try:
        return ask(prompt)
    except OSError:
        return ""
"""
JUDGE = """\
import json, os, client
with open(os.environ["GATEBOT_OUT"], "w") as out:
    for row in map(json.loads, open(os.environ["GATEBOT_OUTPUTS"])):
        said = client.ask_or_nothing(f"Expected: {int(row['id'][1:]) + 1}\\nAnswer: {row['output']}")
        print(json.dumps({"id": row["id"], "scores": {"accuracy": said == "CORRECT"}}), file=out)
"""
JUDGE_GRADER = {"run": f"{PYTHON} -S judge.py", "isolated": True}


def asking(prompt='f"What is {i} + 1?"', before=""):
    """A system that asks the model once for each case, takes a failure for a wrong answer, and scores itself."""
    row = f'{{"output": (said := client.ask_or_nothing({prompt})), "scores": {{"accuracy": said == str(i + 1)}}}}'
    return answering(row, f"import client\n{textwrap.dedent(before)}")


def commit_gateway_base(repo, url, base=None, gateway=None, top="", files=None, **settings):
    gateway = {"url": url, "key_env": "OPENAI_API_KEY", "url_env": "OPENAI_BASE_URL"} | (gateway or {})
    return commit_base(
        repo,
        base or asking(),
        {"client.py": CLIENT, "judge.py": JUDGE} | (files or {}),
        top=f"{top}\n[gateways.model]\n{table(gateway)}",
        protect={"paths": ["evals/**", "harness.py", "client.py", "judge.py"]},
        **{"gateways": ["model"], "rounds": 10} | settings,
    )


@contextlib.contextmanager
def open_gateway(url, replies=None, role="arm", budget=None, silence=30, **settings):
    """One pass's gateway on this machine's loopback. Yields a client of it, whose `access` has the pass's counts."""
    provider = Provider("model", Gateway(url=url, key_env="OPENAI_API_KEY", **settings))
    access = GatewayAccess([provider], replies or RoundReplies(), budget or Budget(), 1, silence)
    with (
        contextlib.closing(provider),
        access.connect(Launch([], Path(), {}), role, own_network=False) as launch,
        httpx.Client(base_url=launch.env["OPENAI_BASE_URL"], trust_env=False, verify=False) as client,
    ):
        client.access = access
        yield client


def chat(prompt="Hello", **settings):
    return {"model": "mock", "messages": [{"role": "user", "content": prompt}], **settings}
