import pytest

from gatebot.snapshot.digest import digest_folder
from tests.support.project import commit_base, system
from tests.support.sandboxes import KINDS, use_sandbox
from tests.support.services import replica_table

LEVEL = "path = pathlib.Path(os.environ['GATEBOT_REPLICA'], 'level')"
COUNTING = system("path.write_text(path.read_text() + 'x')", LEVEL)  # scores the file's new length


def commit(repo, base, sandbox="", rounds=1, **replica):
    top = sandbox + replica_table(start=None, ready=None, **replica)
    commit_base(repo, base, {"data/level": "1"}, cases=3, top=top, replica="store", rounds=rounds)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("reset", "rounds", "mean"), [("pass", 3, 3), ("case", 1, 2)])
def test_writes_last_until_the_next_reset(repo, gate, tmp_path, monkeypatch, kind, reset, rounds, mean):
    commit(repo, COUNTING, use_sandbox(kind, tmp_path, monkeypatch), rounds, writable=True, reset=reset)
    (row,) = gate({"notes.txt": "x"}, "--hold").json["metrics"]
    assert (row["base"], row["candidate"], row["rounds"]) == (mean, mean, rounds)


def test_a_replica_is_read_only_by_default(repo, gate, tmp_path, monkeypatch):
    commit(repo, system(), use_sandbox("overlay", tmp_path, monkeypatch))
    ran = gate(COUNTING)
    assert ran.codes == ["crash"]
    assert "Read-only file system" in ran.message


def test_a_snapshot_in_the_base_is_protected_and_has_its_folders_digest(repo, gate):
    commit(repo, system())
    repo.checkout()
    digest = digest_folder(repo.path / "data")
    assert gate({"data/level": "2"}).codes == ["protected-change"]
    ran = gate(system("1", f"assert os.environ['GATEBOT_SNAPSHOT'] == '{digest}'"), "--hold")
    assert (ran.code, ran.json["digests"]["snapshot"], ran.json["coverage"]["snapshot_pinned"]) == (
        0,
        digest,
        True,
    )


@pytest.mark.parametrize("in_base", [True, False])
def test_a_wrong_digest_is_an_error_that_gives_both(repo, gate, tmp_path, in_base):
    (live := tmp_path / "live").mkdir()
    (live / "level").write_text("1")
    wrong = "sha256:" + "0" * 64
    commit(repo, system(), snapshot="data" if in_base else str(live), digest=wrong)
    ran = gate(system("1"))
    assert (ran.code, ran.codes) == (2, ["snapshot-mismatch"])
    assert wrong in ran.message
    assert digest_folder(live) in ran.message


@pytest.mark.parametrize("kind", ["overlay", "off"])
def test_a_local_folder_is_never_written(repo, gate, tmp_path, monkeypatch, kind):
    (live := tmp_path / "live").mkdir()
    (live / "level").write_text("1")
    sandbox = use_sandbox(kind, tmp_path, monkeypatch)
    commit(repo, COUNTING, sandbox, snapshot=str(live), digest=digest_folder(live), writable=True)
    assert gate({"notes.txt": "x"}, "--hold").code == 0
    assert (live / "level").read_text() == "1"


def test_a_snapshot_that_the_base_lacks_is_named(repo, gate):
    commit(repo, system(), snapshot="dat")
    assert gate(system("1")).codes == ["missing-snapshot"]


def test_a_case_that_runs_out_of_time_is_an_errored_case(repo, gate):
    top = replica_table(start=None, ready=None, reset="case")
    metrics = {"accuracy": {"goal": "watch", "worst": 0}}
    commit_base(
        repo, files={"data/level": "1"}, cases=2, top=top, replica="store", case_timeout="2s", metrics=metrics
    )
    ran = gate(system("time.sleep(600 * i) or 1"))
    assert [error["id"] for error in ran.json["suites"][0]["errors"]] == ["q1"]
