"""A real Gitea on loopback, with one administrator and nothing that reaches out."""

import contextlib
import os
import socket
import subprocess

import httpx

from tests.support.needs import program
from tests.support.processes import wait_until

USER = "acme"
SETTINGS = """\
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = {home}/gitea.db
SQLITE_JOURNAL_MODE = MEMORY
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[i18n]
LANGS = en-US
NAMES = English
[log]
LEVEL = Warn
"""


@contextlib.contextmanager
def gitea_server(home):
    """Yield the server's URL and its administrator's token."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    (home / "app.ini").write_text(SETTINGS.format(home=home, port=port))
    # Gitea refuses to run as root.
    rename = [program("unshare"), "--map-user=65534", "--map-group=65534"] if os.geteuid() == 0 else []
    command = [*rename, program("gitea"), "--config", home / "app.ini"]
    options = {
        "cwd": home,
        "env": {"HOME": str(home), "PATH": os.environ["PATH"]},
        "stdin": subprocess.DEVNULL,
    }

    def answers():
        assert server.poll() is None, (home / "log.txt").read_text()
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"{url}/api/healthz", trust_env=False).is_success

    with (
        (home / "log.txt").open("w") as log,
        subprocess.Popen([*command, "web"], stdout=log, stderr=log, **options) as server,
    ):
        try:
            wait_until(answers)
            account = [
                "--username",
                USER,
                "--email",
                f"{USER}@example.invalid",
                "--admin",
                "--random-password",
            ]
            flags = ["--must-change-password=false", "--access-token", "--access-token-scopes", "all"]
            said = subprocess.check_output([*command, "admin", "user", "create", *account, *flags], **options)
            yield url, next(line for line in said.decode().splitlines() if "Access token" in line).split()[-1]
        finally:
            server.kill()
