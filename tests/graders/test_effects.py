import json

import pytest

from gatebot.graders import effects_scores
from gatebot.model.case import Case
from tests.support.manual import run_readme
from tests.support.needs import ROOT
from tests.support.project import PYTHON
from tests.support.sandboxes import use_sandbox

EXAMPLE = ROOT / "examples/effects"
NAIVE, CAREFUL = ((EXAMPLE / f"clients/{name}.py").read_text() for name in ("naive", "careful"))


@pytest.fixture
def example(repo, tmp_path, monkeypatch):
    def commit(client, kind="overlay", only=None):
        files = {
            str(p.relative_to(EXAMPLE)): p.read_text() for p in EXAMPLE.rglob("*.*") if p.suffix != ".pyc"
        }
        files["gatebot.toml"] = files["gatebot.toml"].replace("python3", f"{PYTHON} -S")
        files["gatebot.toml"] += use_sandbox(kind, tmp_path, monkeypatch)
        cases = files["evals/cases.jsonl"].splitlines(keepends=True)
        files["evals/cases.jsonl"] = "".join(line for line in cases if only in (None, json.loads(line)["id"]))
        repo.commit("main", files | {"client.py": client})

    return commit


def scores(ran, arm):
    result = json.loads((ran.folder / "results/writes/shard-1/round-1.json").read_text())[arm]
    return {
        name: [case for case, score in zip(result["ids"], column, strict=True) if score]
        for name, column in result["scores"].items()
    }


def test_the_careful_client_passes_and_delivers_exactly_once(example, gate):
    example(NAIVE)
    ran = gate({"client.py": CAREFUL})
    naive, careful = scores(ran, "base"), scores(ran, "candidate")
    assert ran.code == 0
    assert naive["silent_failures"] == ["dropped", "lost-reply", "rejected", "replayed", "outage"]
    assert naive["duplicates"] == ["lost-reply", "replayed"]
    assert careful["silent_failures"] == careful["duplicates"] == careful["wrongly_refused"] == []
    assert {row["metric"]: row["candidate"] for row in ran.json["metrics"]}["persisted"] == 1


def test_the_naive_client_is_blocked_also_without_a_sandbox(example, gate):
    example(CAREFUL, "off", only="dropped")
    ran = gate({"client.py": NAIVE})
    assert (ran.code, ran.codes[0]) == (1, "regression")


def test_a_client_cannot_reach_the_data_and_a_promise_is_held_to(example, gate):
    example(CAREFUL, only="outage")
    look = (
        "import os\nassert 'GATEBOT_REPLICA' not in os.environ and not os.path.exists('/gatebot/replica')\n"
    )
    ran = gate({"client.py": look + "save, resume = lambda *_: 'queued', lambda _: None"})
    assert scores(ran, "candidate")["silent_failures"] == ["outage"]


@pytest.mark.parametrize(
    ("fault", "claim", "held", "raised"),
    [
        (None, "failed", [], {"detected", "wrongly_refused"}),
        ("lost-reply", "failed", [{"a": 1, "b": 2}] * 2, {"detected", "persisted", "wrongly_refused"}),
        ("outage", "failed", [], {"detected"}),
        (None, "ok", [{"a": 1}, {"a": 2}, 5], {"silent_failures"}),
        (None, "ok", [{"a": 1}] * 3, {"silent_failures", "duplicates", "persisted"}),
    ],
)
def test_claims_are_held_against_the_truth(fault, claim, held, raised):
    case = Case("c", {"fault": fault, "expected": {"read": "/", "items": [{"a": 1}, {"a": 1}]}}, "")
    measured = effects_scores.measure(effects_scores.EffectLabels.read(case), claim, held, held)
    assert {name for name, score in measured.items() if score} == raised


@pytest.mark.parametrize("fault", ["unavailable", "dropped"])
def test_another_write_does_not_draw_the_fault_off(example, gate, fault):
    example(CAREFUL, only=fault)
    ping = """with contextlib.suppress(OSError):\n        urlopen(url, b'{"text": "Buy milk?"}')\n    for _ in [1]:"""
    ran = gate({"client.py": NAIVE.replace("for _ in range(2):", ping)})
    assert scores(ran, "candidate")["silent_failures"] == [fault]


def test_ok_for_what_is_only_queued_is_a_silent_failure(example, gate):
    example(CAREFUL, only="outage")
    ran = gate({"client.py": CAREFUL.replace('return "queued"', 'return "ok"')})
    assert scores(ran, "candidate")["silent_failures"] == scores(ran, "candidate")["persisted"] == ["outage"]


def test_a_chunked_write_gets_through(example, gate):
    example(CAREFUL, only="lost-reply")
    chunks = "iter([queued.read_bytes()[:5], queued.read_bytes()[5:]])"
    ran = gate({"client.py": CAREFUL.replace("queued.read_bytes()", chunks)}, "--hold")
    assert (ran.code, scores(ran, "candidate")["persisted"]) == (0, ["lost-reply"])


def test_a_case_that_the_snapshot_satisfies_is_an_error(example, gate, repo):
    example(CAREFUL, only="replayed")
    repo.commit("main", {"data/notes.jsonl": '{"text": "Buy milk"}\n'})
    ran = gate({"client.py": NAIVE})
    assert (ran.code, ran.codes) == (2, ["invalid-cases"])


def test_the_examples_readme_runs(tmp_path):
    done = run_readme("effects", "/tmp/notes", tmp_path)
    assert (done.returncode, "recovery/restart_identity: held" in done.stdout) == (0, True), done
