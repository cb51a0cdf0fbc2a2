import secrets
import subprocess
import sys

import pytest

from tests.support.processes import running, wait_until
from tests.support.project import PYTHON, commit_base, system
from tests.support.sandboxes import use_sandbox
from tests.support.services import START, replica_table, service

WATCHED = {"accuracy": {"goal": "watch", "worst": 0}}


@pytest.fixture
def marker():
    return secrets.token_hex(8)


def commit(repo, sandbox="", replica=None, base=None, **suite):
    files = {"service.py": base or service(), "data/level": "0.5"}
    suite = {"run": None, "request": "/ask", "replica": "store", "cases": 5} | suite
    commit_base(repo, files=files, top=sandbox + replica_table(**replica or {}), **suite)


@pytest.mark.parametrize("kind", ["overlay", "off"])
@pytest.mark.parametrize("flag", ["--socket", "--port"])
def test_each_arms_own_service_is_asked_timed_and_stopped(
    repo, gate, tmp_path, monkeypatch, marker, kind, flag
):
    monkeypatch.setenv("ALL_PROXY", "http://127.0.0.1:9")
    metrics = {"mrr": {"goal": "improve", "margin": 0}, "latency_ms": {"goal": "watch"}}
    sandbox, base = use_sandbox(kind, tmp_path, monkeypatch), service('["x", f"answer-{i}"]')
    commit(repo, sandbox, {"start": f"{START} {flag} {marker}"}, base, grader="ranking", metrics=metrics)
    ran = gate({"service.py": service('[f"answer-{i}"]', each="time.sleep(0.05)")})
    mrr, latency = ran.json["metrics"]
    assert (ran.code, mrr["base"], mrr["candidate"], latency["better"]) == (0, 0.5, 1, "lower")
    assert latency["candidate"] >= 50
    assert not running(marker)


def test_a_service_cannot_report_its_own_latency(repo, gate):
    commit(repo, metrics={"latency_ms": {"goal": "watch"}})
    ran = gate({"service.py": service('{"scores": {"latency_ms": -1}}')})
    assert (ran.json["metrics"][0]["candidate"] > 0, ran.json["coverage"]["grading"]) == (True, "base")


@pytest.mark.parametrize("kind", ["overlay", "off"])
def test_a_client_and_its_service_share_a_port_and_a_replica(repo, gate, tmp_path, monkeypatch, kind):
    ask = """
    import urllib.request
    urllib.request.urlopen(f"http://127.0.0.1:{os.environ['GATEBOT_PORT']}/", b"1").read()
    """
    replica = {"start": f"{START} --port", "writable": True, "ready": None}
    base = service(each="open(DATA, 'w').write('0.75')")
    commit(
        repo,
        use_sandbox(kind, tmp_path, monkeypatch),
        replica,
        base,
        run=f"{PYTHON} -S harness.py",
        request=None,
    )
    ran = gate(system("float(open(os.environ['GATEBOT_REPLICA'] + '/level').read())", ask))
    assert (ran.code, ran.json["metrics"][0]["candidate"]) == (0, 0.75)


def test_reset_by_case_gives_each_request_a_new_service(repo, gate):
    counting = service('{"scores": {"accuracy": len(seen)}}', each="seen.append(i)", before="seen = []")
    commit(repo, replica={"reset": "case"}, base=counting)
    assert gate({"notes.txt": "x"}).json["metrics"][0]["base"] == 1


FAULTS = [
    (service(before="sys.exit()"), "crash", "`start` exited with status 0"),
    (
        service(before="sys.exit('no such table')"),
        "crash",
        "`start` exited with status 1. Its last line was: no such",
    ),
    (service().replace("/health", "/ok"), "service-not-ready", "after 3s: GET /health answered 503"),
    (service(each="i == 1 and os._exit(1)"), "service-failed", "broke off case q1"),
    (service(each="time.sleep(600)"), "timeout", "still running after 2s"),
    (service(answer="'x' * 2**24"), "too-large", "16 MiB"),
]


@pytest.mark.parametrize(("code", "reason", "words"), FAULTS, ids=[fault[1] for fault in FAULTS])
def test_a_failing_service_fails_the_pass_and_is_never_a_zero(repo, gate, marker, code, reason, words):
    commit(repo, replica={"start": f"{START} {marker}", "ready_timeout": "3s"}, timeout="2s", metrics=WATCHED)
    ran = gate({"service.py": code})
    assert (ran.code, ran.codes, ran.json["metrics"]) == (1, [reason], [])
    assert words in ran.message
    wait_until(lambda: not running(marker))


def test_a_refusal_a_bad_reply_and_a_slow_one_are_errored_cases(repo, gate):
    commit(repo, metrics=WATCHED, case_timeout="1s", cases=3)
    each = "return time.sleep(600) if i == 1 else self.reply(200 if i else 500, b'oops')"
    one_at_a_time = service(each=each).replace("ThreadingUnix", "Unix")
    errors = gate({"service.py": one_at_a_time}).json["suites"][0]["errors"]
    assert [error["message"][:15] for error in errors] == [
        "HTTP 500: oops",
        "no reply within",
        "the reply is no",
    ]


def test_without_a_sandbox_a_service_that_detaches_is_still_stopped(repo, gate, marker):
    commit(repo, '[sandbox]\nmode = "off"', {"start": f"setsid {START} {marker} &"})
    assert gate({"notes.txt": "x"}, "--hold").code == 0
    assert not running(marker)


@pytest.mark.parametrize("kind", ["overlay", "off"])
def test_a_service_does_not_survive_a_kill_of_gatebot(repo, tmp_path, monkeypatch, marker, kind):
    replica = {"start": f"{START} {marker}", "ready": "/never"}
    commit(repo, use_sandbox(kind, tmp_path, monkeypatch), replica)
    command = [sys.executable, "-m", "gatebot", "gate", "main", "main", "--out", tmp_path / "run"]
    with subprocess.Popen(command, cwd=repo.path, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: running(marker))
        process.kill()
    wait_until(lambda: not running(marker))
