"""Which processes a supervisor ends.

Each test has a pid namespace of its own, so a supervisor that signals too much reaches only what the test started.
"""

import contextlib
import os
import secrets
import socket
import subprocess

import pytest

from gatebot.replica.supervisor_client import SupervisorClient, build_supervisor_argv, listen_at
from tests.support.needs import program, unavailable
from tests.support.processes import running, wait_until

# The subshell exits at once, so the bystander becomes a child of init, and is no descendant of the supervisor.
START_BYSTANDER = '(sh -c "sleep 600; :" "$BYSTANDER" &)'
AS_PID_2 = 'exec "$@"'
AS_A_LATER_PID = '"$@"; :'


@pytest.fixture
def new_namespace():
    command = [program("bwrap"), "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/"]
    command += ["--proc", "/proc", "--dev", "/dev"]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        unavailable("bubblewrap does not work here")
    return command


@contextlib.contextmanager
def start_supervisor(prefix, env, *, private_pids):
    ours, theirs = socket.socketpair()
    with ours, theirs, listen_at("relay") as relay:
        argv = [*prefix, *build_supervisor_argv(theirs, relay, private_pids=private_pids)]
        with subprocess.Popen(argv, env=env, pass_fds=[theirs.fileno(), relay.fileno()]) as process:
            theirs.close()
            try:
                yield SupervisorClient(ours)
            finally:
                process.kill()


@pytest.mark.parametrize(
    ("private_pids", "launch", "bystander_survives"),
    [
        pytest.param(False, AS_PID_2, True, id="not declared"),
        pytest.param(False, AS_A_LATER_PID, True, id="not declared, and not pid 2"),
        pytest.param(True, AS_A_LATER_PID, True, id="declared, but not pid 2"),
        pytest.param(True, AS_PID_2, False, id="declared, and pid 2"),
    ],
)
def test_end_reaches_beyond_descendants_only_with_private_pids(
    new_namespace, tmp_path, monkeypatch, private_pids, launch, bystander_survives
):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    bystander = secrets.token_hex(8)
    daemon = secrets.token_hex(8)
    env = {"PATH": os.environ["PATH"], "GATEBOT_SOCKET": "service.sock", "BYSTANDER": bystander}
    prefix = [*new_namespace, "sh", "-c", f"{START_BYSTANDER}; {launch}", "sh"]
    with start_supervisor(prefix, env, private_pids=private_pids) as supervisor:
        start_daemon = ["/bin/sh", "-c", 'setsid sh -c "sleep 600; :" "$DAEMON" &']
        supervisor.send_request("start", "service", start_daemon, env | {"DAEMON": daemon}, 2)
        wait_until(lambda: running(bystander) and running(daemon))

        supervisor.send_request("end")

        assert not running(daemon)
        assert running(bystander) == bystander_survives
    wait_until(lambda: not running(bystander))
