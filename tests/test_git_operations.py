from datetime import UTC, datetime

import pytest

from gatebot.git import GitError, Repository, index, log, objects, refs, remote, scratch
from tests.support.repository import IDENTITY

MAIN = "refs/heads/main"


@pytest.fixture
def clone(repo, tmp_path):
    """An empty repository whose origin is `repo`."""
    folder = tmp_path / "clone"
    folder.mkdir()
    scratch.create_empty_repository(folder)
    repository = Repository.open(folder)
    remote.add_origin(repository, repo.path.as_uri())
    return repository


def write_commit(repository, text, parent=None):
    tree = objects.write_tree(repository, {"file": objects.write_blob(repository, text.encode())})
    return objects.write_commit(repository, tree, text, parent=parent, env=IDENTITY)


def test_a_fetch_goes_as_deep_as_asked(repo, clone):
    first, second = (repo.commit("main", {"a": text}) for text in "12")
    assert remote.list_remote_refs(clone, remote.ORIGIN, MAIN, env={}) == {MAIN: second}
    remote.fetch(clone, MAIN, depth=1, env={})
    assert clone.shallow and not clone.is_ancestor(first, second)
    remote.fetch(clone, MAIN, depth=remote.INFINITE_DEPTH, env={})
    assert not clone.shallow and clone.is_ancestor(first, second)


def test_fetching_objects_changes_no_ref(repo, clone):
    commit = repo.commit("main", {"a": ""})
    remote.fetch_objects(clone, MAIN, whole_history=False, env={})
    assert clone.has_commit(commit)
    assert not clone.has_commit("FETCH_HEAD") and not clone.has_commit("origin/main")
    with pytest.raises(GitError) as raised:
        remote.fetch_objects(clone, "refs/heads/gone", whole_history=False, env={})
    assert "refs/heads/gone" in raised.value.stderr


def test_a_ref_that_has_moved_is_not_overwritten(repo, clone):
    first, rival = write_commit(clone, "first"), write_commit(clone, "rival")
    for commit in (first, rival):
        remote.try_push(clone, commit, "refs/heads/data", env={})
        refs.try_update_ref(clone, "refs/heads/data", commit, expected=None, env=IDENTITY)
    assert repo.git("rev-parse", "data") == clone.resolve("data") == first


def test_history(clone):
    first = write_commit(clone, "first")
    second = write_commit(clone, "second\n\ncommit abc\n", first)
    count, changes = log.list_history_changes(clone, second)
    assert (count, [(change.status, change.path) for change in changes]) == (
        2,
        [("A", "file"), ("M", "file")],
    )
    assert clone.measure_blobs([changes[0].new_oid, "1" * 40]) == [len("first"), 0]
    lines = [pair for pair in log.walk_message_lines(clone, second) if pair[1]]
    assert lines == [(second, "second"), (second, "commit abc")]
    assert "+second" in log.stream_patches(clone, [second], 0)
    assert log.read_commit(clone, second).parent == first
    since = log.walk_commits_since(clone, second, datetime(2020, 1, 1, tzinfo=UTC))
    assert [commit.oid for commit in since] == [second]


def test_the_nearest_tag(repo):
    commits = [repo.commit("main", {"a": text}) for text in "123"]
    for name, commit in zip(("v1", "other2", "v3"), commits, strict=True):
        repo.git("tag", name, commit)
    repository = Repository.open(repo.path)
    own = refs.list_tags_at(repository, commits[2])
    assert refs.find_nearest_tag(repository, commits[2], "v*", exclude=own) == "v1"
    assert refs.find_nearest_tag(repository, commits[2], "w*", exclude=own) is None


def test_the_working_tree_is_read_without_staging(repo):
    repo.commit("main", {"edited": "old", "deleted": "", ".gitignore": "ignored"})
    repo.checkout()
    for name in ("edited", "named", "untracked", "ignored"):
        (repo.path / name).write_text("new")
    (repo.path / "deleted").unlink()
    repository = Repository.open(repo.path)
    assert index.list_working_files(repository) == {".gitignore", "edited", "named", "untracked"}
    tree = index.write_working_tree(repository, also=[repo.path / "named"])
    assert [change.path for change in repository.list_changes("HEAD", tree)] == ["deleted", "edited", "named"]
    assert index.write_staged_tree(repository) == repository.resolve_tree("HEAD")
