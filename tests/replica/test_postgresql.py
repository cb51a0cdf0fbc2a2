"""examples/postgresql, against a real server."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from gatebot.cache import locate_cache_folder
from gatebot.snapshot.digest import digest_folder
from tests.support.needs import ROOT, program, unavailable
from tests.support.processes import running, wait_until
from tests.support.sandboxes import use_sandbox

EXAMPLE = ROOT / "examples/postgresql"
FILES = {str(path.relative_to(EXAMPLE)): path.read_text() for path in EXAMPLE.rglob("*") if path.is_file()}
STEMMING = FILES["search.sql"].replace("'simple'", "'english'")
# Fails if an earlier pass's table is still there, or its rows are still gone.
VANDAL = """
CREATE TABLE kept AS SELECT * FROM products;
DO $$ BEGIN ASSERT (SELECT count(*) FROM kept) = 8; END $$;
DELETE FROM products WHERE id = 'p7';
CHECKPOINT;
"""


def unprivileged(*argv):
    """PostgreSQL refuses root. Under another name, root still owns the test's folders."""
    rename = [program("unshare"), "--map-user=65534", "--map-group=65534"] if os.geteuid() == 0 else []
    return [*rename, *argv]


@pytest.fixture
def binaries():
    folder = Path(subprocess.check_output([program("pg_config"), "--bindir"], text=True).strip())
    return folder if (folder / "postgres").exists() else unavailable("PostgreSQL's server is not installed")


@pytest.fixture
def stopped(binaries, tmp_path):
    subprocess.run(unprivileged("sh", EXAMPLE / "db/sample.sh", tmp_path / "live"), check=True)
    return tmp_path / "live"


@pytest.fixture(params=["overlay", "copy"])
def sandbox(request, tmp_path, monkeypatch):
    return use_sandbox(request.param, tmp_path, monkeypatch)


def commit_example(repo, snapshot, digest, sandbox, rounds=1, search=FILES["search.sql"]):
    settings = FILES["gatebot.toml"].replace("/data/shop", str(snapshot)).replace("sha256:...", digest)
    settings = settings.replace("rounds = 1", f"rounds = {rounds}") + sandbox
    # Every one of the server's processes then has this name in its title.
    server = FILES["db/postgresql.conf"] + f"cluster_name = '{digest[-12:]}'\n"
    repo.commit(
        "main", FILES | {"gatebot.toml": settings, "db/postgresql.conf": server, "search.sql": search}
    )


def test_each_pass_gets_the_pristine_data_and_leaves_nothing(repo, gate, gatebot, stopped, sandbox, tmp_path):
    digest = gatebot("replica", "snapshot", stopped, "shop", "--json").json["digest"]
    commit_example(repo, tmp_path / "shop", digest, sandbox, rounds=3, search=FILES["search.sql"] + VANDAL)
    ran = gate({"search.sql": STEMMING + VANDAL})
    assert (ran.code, ran.json["coverage"]["sandboxed"]) == (0, True), ran
    (row,) = ran.json["metrics"]
    assert (row["base"], row["candidate"], row["rounds"]) == (1 / 8, 7 / 8, 3)

    (cached,) = (path for path in (locate_cache_folder() / "snapshots").iterdir() if path.is_dir())
    assert digest_folder(cached) == digest_folder(tmp_path / "shop") == digest
    logs = [log.read_text() for log in ran.folder.rglob("*-service.log")]
    assert ["database system is shut down" in log for log in logs] == [True] * 6
    assert not running(f"postgres: {digest[-12:]}")


def test_a_base_backup_of_a_running_server(repo, gate, binaries, stopped, sandbox, tmp_path):
    backup = tmp_path / "shop"
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:  # a socket's path must be short
        serve = unprivileged(binaries / "postgres", "-D", stopped, "-k", sockets, "-h", "", "-F")
        connection = ["--host", sockets, "--username", "postgres"]
        with subprocess.Popen(serve) as server:
            try:
                wait_until(lambda: subprocess.run([binaries / "pg_isready", *connection]).returncode == 0)
                delete = "DELETE FROM products WHERE id = 'p1'"
                subprocess.run([binaries / "psql", *connection, "-X", "-c", delete], check=True)
                options = ["--pgdata", backup, "--checkpoint", "fast", "--no-sync"]
                subprocess.run([binaries / "pg_basebackup", *connection, *options], check=True)
            finally:
                server.terminate()
    for name in ("postgresql.conf", "pg_hba.conf", "pg_ident.conf"):  # Debian keeps these under /etc
        (backup / name).unlink()
    commit_example(repo, backup, digest_folder(backup), sandbox)
    ran = gate({"search.sql": STEMMING})
    assert ran.code == 0, ran
    assert [(row["base"], row["candidate"]) for row in ran.json["metrics"]] == [(2 / 8, 7 / 8)]


def test_a_pass_that_times_out_mid_query_leaves_no_server(repo, gate, stopped, sandbox):
    digest = digest_folder(stopped)
    commit_example(repo, stopped, digest, sandbox)
    settings = repo.git("show", "main:gatebot.toml").replace("rounds = 1", 'timeout = "5s"\nrounds = 1')
    repo.commit("main", {"gatebot.toml": settings})
    ran = gate({"search.sql": "\\! ps -A -o args=\nSELECT pg_sleep(600);"})
    assert (ran.code, ran.codes) == (1, ["timeout"]), ran
    title = f"postgres: {digest[-12:]}"
    assert title in (ran.folder / "logs/search/round-1-candidate.log").read_text()
    assert not running(title)


def test_orders_survive_a_crash_unless_commits_are_asynchronous(repo, gate, stopped):
    settings = (
        FILES["orders.toml"].replace("/data/shop", str(stopped)).replace("sha256:...", digest_folder(stopped))
    )
    repo.commit("main", FILES | {"gatebot.toml": settings + "rounds = 1\n"})
    ran = gate({"search.sql": STEMMING})
    assert ran.code == 0, ran
    assert (
        "automatic recovery in progress" in (ran.folder / "logs/orders/round-1-base-service.log").read_text()
    )

    # The WAL writer is slowed down, so that the loss does not depend on this machine's speed.
    hasty = (
        "ALTER SYSTEM SET synchronous_commit = off; ALTER SYSTEM SET wal_writer_delay = '10s'; "
        "SELECT pg_reload_conf()"
    )
    ran = gate(
        {"orders.py": FILES["orders.py"].replace("run_sql(CREATE)", f"run_sql(CREATE)\nrun_sql({hasty!r})")}
    )
    assert (ran.code, "out-of-bounds" in ran.codes) == (1, True), ran
