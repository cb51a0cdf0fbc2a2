import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatebot.confirmation.ledger_branch import Ledger
from gatebot.errors import GateError
from gatebot.git import Repository
from gatebot.model.ledger import Attempt
from tests.support import gated
from tests.support.repository import Repo

BRANCH, DIGEST, COMMIT = "gatebot/ledger", "sha256:" + "1" * 64, "2" * 40
ATTEMPT = Attempt(plan=DIGEST, pools=[], cases={})


def ledger(repo, key=b"key"):
    return Ledger(Repository.open(repo.path), BRANCH, key, {})


def append(opened, budget=100):
    return opened.append(DIGEST, COMMIT, COMMIT, lambda: ATTEMPT if len(opened.entries) < budget else None)


def clone_of(origin, path):
    clone = Repo(path)
    clone.git("remote", "add", "origin", str(origin.path))
    return clone


@pytest.mark.parametrize(("remote", "writers", "budget"), [(True, 20, 100), (False, 8, 5)])
def test_writers_at_once_lose_nothing_and_never_overspend(repo, tmp_path, remote, writers, budget):
    opened = [ledger(clone_of(repo, tmp_path / f"clone{n}") if remote else repo) for n in range(writers)]
    with ThreadPoolExecutor(writers) as pool:
        written = list(filter(None, pool.map(lambda each: append(each, budget), opened)))
    assert len(written) == min(writers, budget)
    assert sorted(written, key=lambda entry: entry.number) == ledger(repo).entries


def edited(repo, name, **changes):
    return json.dumps(json.loads(repo.git("show", f"{BRANCH}:{name}")) | changes)


def behind_a_merge(repo):
    older = repo.git("commit-tree", f"{BRANCH}^^{{tree}}", "-p", f"{BRANCH}^", "-p", BRANCH, "-m", "x")
    repo.git("update-ref", f"refs/heads/{BRANCH}", older)


FORGERIES = {
    "edit": lambda repo: repo.commit(BRANCH, {"000002.json": edited(repo, "000002.json", head="3" * 40)}),
    "drop the last": lambda repo: repo.commit(BRANCH, {"000002.json": None}),
    "drop it in a merge": behind_a_merge,
    "replay": lambda repo: repo.commit(BRANCH, {"000003.json": edited(repo, "000002.json")}),
    "junk": lambda repo: repo.commit(BRANCH, {"000003.json": "{"}),
    "stray": lambda repo: repo.commit(BRANCH, {"README": "x"}),
}


@pytest.mark.parametrize("forgery", FORGERIES)
@pytest.mark.parametrize("key", [b"key", None])
def test_a_push_that_tampers_is_an_error(repo, forgery, key):
    for _ in range(2):
        append(ledger(repo))
    FORGERIES[forgery](repo)
    with pytest.raises(GateError) as raised:
        ledger(repo, key)
    assert raised.value.code == "broken-ledger"


@pytest.mark.parametrize(
    ("key", "cause"), [(b"another", "was not written with this"), (None, "started without")]
)
def test_a_well_formed_entry_without_the_key_is_an_error(repo, key, cause):
    append(ledger(repo, key))
    with pytest.raises(GateError, match=f"{cause} GATEBOT_LEDGER_KEY"):
        ledger(repo)


def test_a_shallow_clone_reads_the_whole_ledger(repo, tmp_path):
    for _ in range(3):
        append(ledger(repo))
    clone = clone_of(repo, tmp_path / "clone")
    clone.git("fetch", "--depth=1", "origin", BRANCH)
    assert ledger(clone).entries == ledger(repo).entries


def test_a_remote_that_refuses_is_an_error_that_quotes_it(repo, tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    hook = repo.path / ".git/hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho not allowed; exit 1")
    hook.chmod(0o755)
    with pytest.raises(GateError, match="not allowed"):
        append(ledger(clone_of(repo, tmp_path / "clone")))


def test_the_command_lists_each_attempt_in_a_table(repo, gatebot, monkeypatch):
    monkeypatch.setenv("GATEBOT_LEDGER_KEY", "key")
    repo.commit("main", {**gated.FILES, "gatebot.toml": gated.FILES["gatebot.toml"] + "\n[confirm]\n"})
    assert gatebot("ledger", cwd=repo.path).stdout.startswith("0 trees screened, 0 attempts to confirm.\n")
    entry = append(ledger(repo))
    assert gatebot("ledger", cwd=repo.path).stdout.splitlines()[:2] == [
        f"  1  {entry.at:%Y-%m-%d %H:%M} UTC  head 222222222222  no outcome  spent",
        "0 trees screened, 1 attempt to confirm.",
    ]


@pytest.mark.parametrize("remote", [True, False])
@pytest.mark.parametrize("other", ["gatebot", "gatebot/ledger/old"])
def test_a_branch_in_the_way_of_the_ledger_is_named(repo, tmp_path, remote, other):
    repo.commit(other, {"notes": "x"})
    with pytest.raises(GateError, match=f"while there is a branch named {other} "):
        append(ledger(clone_of(repo, tmp_path / "clone") if remote else repo))
