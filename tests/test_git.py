import os
import shutil

import pytest

from gatebot.errors import Blocked, GateError
from gatebot.git import ABSENT, LINK, SUBMODULE, Repository

ODD = ["a\nb", "\udcff", ":colon", "-dash", "tab\t", "star*", "é", " "]


@pytest.fixture
def forked(repo):
    repo.commit("main", {"src/a": "1\n", "src/b": "1\n"})
    repo.commit("main", {"old": ""})
    repo.commit("topic", {"src/a": "2\n"})
    repo.commit("main", {"src/b": "2\n"})
    return repo


def merged(folder, base="main", head="topic"):
    repository = Repository.open(folder)
    commit = repository.resolve(base)
    return [
        c.path for c in repository.list_changes(commit, repository.merge(commit, repository.resolve(head)))
    ]


def failure(call, *arguments):
    with pytest.raises(GateError) as error:
        call(*arguments)
    return error.value


def test_any_name_is_listed_and_read(repo):
    base = repo.commit("main", {"plain": ""})
    head = repo.commit("main", {name: name for name in ODD})
    repository = Repository.open(repo.path)
    assert {(c.path, c.old_mode) for c in repository.list_changes(base, head)} == {(n, ABSENT) for n in ODD}
    for name in ODD:
        [entry] = repository.list_entries(head, name)
        assert (
            [repository.read(head, name)] == list(repository.read_blobs([entry.oid])) == [os.fsencode(name)]
        )


def test_reading_follows_only_links_inside_the_tree(repo):
    links = {"in": "d/f", "a\n": "d/f", "out": "../x", "loop": "loop", "dangling": "gone"}
    files = {"d/f": "text", "module": (SUBMODULE, "1" * 40)}
    tree = repo.commit("main", files | {path: (LINK, target) for path, target in links.items()})
    repository = Repository.open(repo.path)
    assert repository.list_links(tree) == links
    assert repository.read(tree, "in") == b"text"
    assert {repository.read(tree, path) for path in ("out", "loop", "dangling", "d", "module", "no")} == {
        None
    }
    assert failure(repository.read, tree, "d/f", 3).code == "too-large"


def test_a_file_that_a_partial_clone_cannot_fetch_is_not_taken_for_absent(repo, tmp_path):
    commit = repo.commit("main", {"file": "text"})
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = tmp_path / "partial"
    repo.git("clone", "--no-checkout", "--filter=blob:none", repo.path.as_uri(), str(clone))
    repository = Repository.open(clone)
    repository.git("remote", "set-url", "origin", str(tmp_path / "gone"))
    assert failure(repository.read, commit, "file").code == "git-failed"
    assert repository.read(commit, "other") is None


@pytest.mark.parametrize("ref", ["gone", "--all", "^main", "main..topic", "main:src", "", "a\n\udcff"])
def test_unknown_refs(forked, ref):
    assert failure(Repository.open(forked.path).resolve, ref).code == "unknown-ref"


def test_a_tag_cannot_pose_as_the_base(forked):
    forked.git("tag", "main", "topic")
    forked.git("config", "core.warnAmbiguousRefs", "false")
    assert "More than one ref" in failure(merged, forked.path).message
    assert merged(forked.path, "refs/heads/main") == ["src/a"]


def test_not_a_repository(tmp_path):
    assert failure(Repository.open, tmp_path).code == "not-a-repository"


def test_another_users_repository_is_named_as_that(forked, tmp_path, monkeypatch):
    launcher = tmp_path / "bin" / "git"
    launcher.parent.mkdir()
    launcher.write_text(f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {shutil.which("git")} "$@"\n')
    launcher.chmod(0o755)
    monkeypatch.setenv("PATH", str(launcher.parent), prepend=os.pathsep)
    error = failure(Repository.open, forked.path)
    assert "Another user owns it" in error.advice and "\\n" not in error.message


@pytest.mark.parametrize("depth", [1, 2])
def test_a_shallow_clone_needs_the_history_since_the_fork(forked, tmp_path, depth):
    clone = tmp_path / "clone"
    forked.git("clone", f"--depth={depth}", "--no-single-branch", forked.path.as_uri(), str(clone))
    if depth == 1:
        assert failure(merged, clone, "main", "origin/topic").code == "shallow-clone"
    else:
        assert merged(clone, "main", "origin/topic") == ["src/a"]


@pytest.mark.parametrize(("script", "found"), [("echo git version 2.37.9", "2.37.9"), (None, "no git")])
def test_old_or_missing_git(repo, tmp_path, monkeypatch, script, found):
    (tmp_path / "env").symlink_to(shutil.which("env"))
    if script:
        (tmp_path / "git").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    error = failure(Repository.open, repo.path)
    assert error.code == "git-too-old"
    assert found in error.message


def test_replace_refs_are_ignored(forked):
    forked.git("replace", forked.git("rev-parse", "topic^{tree}"), forked.git("rev-parse", "topic~^{tree}"))
    assert merged(forked.path) == ["src/a"]


def test_inherited_variables_are_ignored(forked, tmp_path, monkeypatch):
    (tmp_path / "grafts").write_text(forked.git("rev-parse", "topic") + "\n")
    for name in ("DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "COMMON_DIR", "GRAFT_FILE"):
        monkeypatch.setenv(f"GIT_{name}", str(tmp_path / "grafts"))
    for name in ("GLOB_PATHSPECS", "ICASE_PATHSPECS", "TRACE", "CONFIG_PARAMETERS"):
        monkeypatch.setenv(f"GIT_{name}", "1")
    assert merged(forked.path) == ["src/a"]
    assert len(Repository.open(forked.path).list_entries("main", "src")) == 2


@pytest.mark.parametrize("place", ["checkout", "subfolder", "bare", "linked"])
def test_the_same_merge_from_anywhere_whatever_is_checked_out(forked, tmp_path, place):
    forked.commit("union", {"src/b": "3\n", ".gitattributes": "* merge=union\n"}, start="topic")
    folder = {"checkout": forked.path, "subfolder": forked.path / "src"}.get(place, tmp_path / place)
    if place == "linked":
        forked.git("worktree", "add", str(folder), "union")
    else:
        forked.checkout("union")
    if place == "bare":
        forked.git("clone", "--bare", ".", str(folder))
    assert merged(folder) == ["src/a"]
    assert Repository.open(folder).read("main", "src/b") == b"2\n"
    conflict = failure(merged, folder, "main", "union")
    assert (type(conflict), conflict.code) == (Blocked, "merge-conflict")
    assert "src/b" in conflict.message


def test_the_users_settings_do_not_hide_a_rename(repo):
    text = "".join(f"{n}\n" for n in range(50))
    repo.commit("main", {"a": text, "b": text * 3})
    repo.commit("topic", {"a": text + "more\n", "b": text * 3 + "more\n"})
    repo.commit("main", {"a": None, "b": None, "c": "first\n" + text, "d": "first\n" + text * 3})
    for setting in ("merge.renames", "diff.renames", "merge.renameLimit", "diff.renameLimit"):
        repo.git("config", setting, "1" if "Limit" in setting else "false")
    assert merged(repo.path) == ["c", "d"]
