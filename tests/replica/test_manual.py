import os
import secrets
import signal
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.processes import running, wait_until
from tests.support.services import START, replica_table, service


@pytest.fixture
def replica(repo, gatebot):
    def run(*arguments):
        return gatebot("replica", *arguments, "--json", cwd=repo.path)

    def commit(code=None, **settings):
        config = "[protect]\n" + replica_table(**{"start": f"exec {START} {run.marker}"} | settings)
        repo.commit(
            "main", {"gatebot.toml": config, "service.py": code or service("os.getppid()"), "data/level": "1"}
        )
        repo.checkout()

    run.marker, run.commit = secrets.token_hex(8), commit
    yield run
    run("stop")


def sourced(path, name):
    return subprocess.check_output(["sh", "-c", f'. "$0"; printenv {name}', path], text=True).strip()


def ask(env, question=1):
    with httpx.Client(transport=httpx.HTTPTransport(uds=sourced(env, "GATEBOT_SOCKET"))) as client:
        return client.post("http://localhost/", json=question).json()


def test_start_status_and_stop(replica):
    replica.commit()
    assert (replica("status").code, replica("stop").code) == (1, 0)
    env = replica("start").json["env"]
    first = ask(env)
    assert replica("start", "store").json["env"] == env
    assert (ask(env), replica("status").json["state"]) == (first, "running")
    data = Path(sourced(env, "GATEBOT_REPLICA"))
    assert (data / "level").read_text() == "1"
    assert replica("stop").json["state"] == "stopped"
    assert not running(replica.marker)
    assert not data.exists()


def test_stop_signals_nothing_once_its_processes_are_gone(replica, monkeypatch):
    replica.commit()
    supervisor = ask(replica("start").json["env"])
    os.kill(supervisor, signal.SIGTERM)  # frees its pid and the service's
    wait_until(lambda: not running(replica.marker))
    assert replica("status").codes == ["replica-stopped"]
    with monkeypatch.context() as patch:
        for name in ("kill", "killpg"):
            patch.setattr(os, name, lambda pid, number: pytest.fail(f"signalled {pid}"))
        assert replica("stop").code == 0
    assert replica("start").json["state"] == "running"


def test_a_failed_start_leaves_nothing_running(replica):
    replica.commit(ready="/never", ready_timeout="300ms")
    assert replica("start").codes == ["service-not-ready"]
    wait_until(lambda: not running(replica.marker))
    assert replica("status").code == 1


def test_a_replica_without_a_service_is_a_folder(replica, repo):
    replica.commit(start=None, ready=None)
    assert replica("start").json["state"] == "running"
    assert replica("start", "other").codes == ["unknown-replica"]
    repo.commit("main", {"data/level": "2"})
    assert replica("start").codes == ["replica-running"]


def test_a_service_that_has_left_is_stopped_and_one_that_head_no_longer_names_can_be(replica, repo):
    replica.commit(service("os._exit(0) if i == 0 else 1"))
    env = replica("start").json["env"]
    with pytest.raises(httpx.HTTPError):
        ask(env, 0)
    wait_until(lambda: replica("status").code == 1)
    assert ask(replica("start").json["env"]) == 1
    repo.commit("main", {"gatebot.toml": "[protect]"})
    assert replica("stop").json["replica"] == "store"
    assert not running(replica.marker)
