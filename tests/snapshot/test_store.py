import contextlib
import json
import os
import shlex
import signal
import socket
import sqlite3
import subprocess
import sys

import pytest

from gatebot.snapshot.digest import digest_folder
from tests.support.needs import ROOT
from tests.support.processes import wait_until

NEWEST = shlex.join([sys.executable, str(ROOT / "examples/generations/newest.py")])
APPENDER = """
import time
with open("log", "ab", buffering=0) as log:
    log.write(b"committed\\n")
    print()
    while log.write(b"later\\n"):
        time.sleep(0.0005)
"""
BANK = """
import sqlite3, time
def connect():
    db = sqlite3.connect("app.db", isolation_level=None, timeout=60)
    db.executescript("PRAGMA journal_mode = {journal}; PRAGMA wal_autocheckpoint = 0; PRAGMA synchronous = 0")
    return db
def transfer(db):
    db.executescript("BEGIN; INSERT INTO moves VALUES (1); INSERT INTO moves VALUES (-1); COMMIT")
db = connect()
db.execute("CREATE TABLE moves (amount)")
for _ in range(50):
    transfer(db)
"""


@pytest.fixture
def dest(tmp_path):
    return tmp_path / "out" / "frozen"


@pytest.fixture
def snapshot(gatebot, store, dest):
    def run(*flags, source=store):
        ran = gatebot("replica", "snapshot", source, dest, "--json", *flags)
        assert list(dest.parent.glob("*")) == ([dest] if ran.code == 0 else []), ran
        if ran.code == 0:
            assert ran.json["digest"] == digest_folder(dest)
        return ran

    return run


def state(folder):
    """Whatever a write to the folder would disturb."""
    return digest_folder(folder), {path: path.lstat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def moves(database):
    with contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        return db.execute("SELECT count(*), sum(amount) FROM moves").fetchone()


def printing(*rows):
    return shlex.join(["printf", r"%s\n", *(json.dumps({"path": p, "bytes": n}) for p, n in rows)])


def test_a_quiet_folder_keeps_its_digest(store, snapshot, dest):
    dest.mkdir(parents=True)
    before = state(store)
    assert snapshot().json["digest"] == before[0]
    assert state(store) == before


def test_a_folder_that_keeps_moving_is_refused(store, snapshot, writer):
    writer(store, APPENDER)
    ran = snapshot()
    assert ran.codes == ["store-busy"] and "log" in ran.message


def test_a_folder_that_comes_to_rest_is_taken(store, snapshot, writer, monkeypatch):
    process = writer(store, APPENDER)
    monkeypatch.setattr("gatebot.cli.replica.announce", lambda text: (process.kill(), process.wait()))
    assert snapshot().json["digest"] == digest_folder(store)


def test_a_socket_is_left_out_and_named(store, snapshot):
    digest = digest_folder(store)
    with contextlib.chdir(store), socket.socket(socket.AF_UNIX) as listener:
        listener.bind("live.sock")
        ran = snapshot()
    assert (ran.json["digest"], ran.json["left_out"]) == (digest, ["live.sock"])
    assert "live.sock" in ran.stderr


def test_a_bad_destination_is_refused_untouched(store, gatebot, tmp_path):
    (tmp_path / "alias").symlink_to(store)
    before = state(tmp_path / "store")
    for dest, code in {
        store / "in": "usage",
        "alias/sub/empty": "usage",
        tmp_path: "folder-not-empty",
    }.items():
        assert gatebot("replica", "snapshot", store, dest, "--json").codes == [code]
    assert state(store) == before


def test_a_killed_copy_never_looks_complete(store, snapshot, dest, gatebot):
    with (store / "large").open("wb") as file:
        file.truncate(1 << 30)
    with subprocess.Popen([sys.executable, "-m", "gatebot", "replica", "snapshot", store, dest]) as process:
        try:
            wait_until(lambda: list(dest.parent.glob(".*/*/large")))
            process.send_signal(signal.SIGSTOP)
            assert "Another gatebot" in gatebot("replica", "snapshot", store, dest).stderr
        finally:
            process.kill()
    assert not dest.exists()
    (store / "large").unlink()
    assert snapshot().json["digest"] == digest_folder(store)


@pytest.mark.parametrize("fate", ["idle", "killed", "killed without its -shm", "closed"])
def test_the_wal_is_included_and_the_source_is_not_written(store, snapshot, dest, writer, fate):
    process = writer(store, BANK.format(journal="WAL") + "print(); input(); db.close()")
    assert (store / "app.db-wal").stat().st_size > (store / "app.db").stat().st_size
    if fate == "closed":
        process.communicate(b"\n")
    elif fate != "idle":
        process.kill()
        process.wait()
    if fate.endswith("-shm"):
        (store / "app.db-shm").unlink()
    before = state(store)
    assert snapshot().code == 0
    assert state(store) == before
    assert moves(dest / "app.db") == (100, 0)
    assert sorted(path.name for path in dest.iterdir()) == ["a.txt", "app.db", "sub"]


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
@pytest.mark.parametrize("rest", ["time.sleep(0.002)", "db.close(); time.sleep(0.01); db = connect()"])
def test_a_busy_database_gives_whole_transactions(store, snapshot, dest, writer, journal, rest):
    writer(store, BANK.format(journal=journal) + f"print()\nwhile True: transfer(db); {rest}")
    assert snapshot(source=store / "app.db").code == 0
    rows, balance = moves(dest / "app.db")
    assert rows >= 100 and balance == 0


def test_a_crashed_transaction_is_rolled_back_in_the_copy_alone(store, snapshot, dest, writer):
    spill = "db.executescript('PRAGMA cache_size = 1; BEGIN; UPDATE moves SET amount = zeroblob(9999)')"
    process = writer(store, BANK.format(journal="DELETE") + spill + "; print(); input()")
    process.kill()
    process.wait()
    assert (store / "app.db-journal").exists()
    before = state(store)
    assert snapshot().code == 0
    assert (state(store), moves(dest / "app.db")) == (before, (100, 0))


def test_a_locked_or_damaged_database_is_named(store, snapshot, writer, monkeypatch):
    monkeypatch.setattr("gatebot.snapshot.databases.BUSY_SECONDS", 0.05)
    process = writer(store, BANK.format(journal="DELETE") + "db.execute('BEGIN EXCLUSIVE'); print(); input()")
    assert snapshot().codes == ["store-busy"]
    process.kill()
    process.wait()
    (store / "app.db").write_bytes(b"SQLite format 3\0" + b"\xff" * 200)
    assert "app.db" in snapshot().message


def test_appends_stay_out_of_a_selection(store, snapshot, dest, writer):
    writer(store, APPENDER)
    assert snapshot("--select", printing(("log", 10), ("./sub/tool", 2))).code == 0
    taken = {str(path.relative_to(dest)): path.read_text() for path in dest.rglob("*") if path.is_file()}
    assert taken == {"log": "committed\n", "sub/tool": "#!"}


@pytest.mark.parametrize(
    ("selector", "code", "words"),
    [
        (printing(("a.txt", 7)), "truncated-file", "6 bytes"),
        (printing(("gone", 1)), "invalid-selection", "gone"),
        (printing(("sub/link", 1)), "invalid-selection", "regular"),
        (printing(("../store/a.txt", 1)), "invalid-selection", "line 1"),
        (printing(("a.txt", 1), ("a.txt", 2)), "invalid-selection", "line 2"),
        (printing(("a.txt", -1)), "invalid-selection", "line 1"),
        ("echo a.txt 6", "invalid-selection", "not JSON"),
        ("true", "invalid-selection", "no files"),
        ("echo not now >&2; exit 3", "selector-failed", "3: not now"),
    ],
)
def test_a_bad_selection_is_refused(snapshot, selector, code, words):
    ran = snapshot("--select", selector)
    assert ran.codes == [code] and words in ran.message


def test_a_file_replaced_after_selection_is_noticed_though_inodes_are_reused(snapshot):
    replace = "echo another > new && mv new a.txt"
    selector = f'{printing(("a.txt", 6))}; cd "$GATEBOT_SOURCE"; {replace}; {replace}'
    assert snapshot("--select", selector).codes == ["store-busy"]


def test_the_example_takes_the_newest_complete_generation(store, snapshot, dest):
    generations = [{"number": n, "complete": n < 3, "files": {"a.txt": n}} for n in (2, 1, 3)]
    (store / "manifest.json").write_text(json.dumps({"generations": generations}))
    (store / "manifest.json.tmp").touch()
    assert "commit is under way" in snapshot("--select", NEWEST).message
    os.utime(store / "manifest.json.tmp", (1, 1))
    assert snapshot("--select", NEWEST).code == 0
    assert sorted(path.name for path in dest.iterdir()) == ["a.txt", "manifest.json"]
    assert (dest / "a.txt").read_text() == "al"
