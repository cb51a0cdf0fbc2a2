"""`dependencies` is built once from its declared files, and each arm gets a copy."""

import contextlib
import subprocess
import sys
import threading

import pytest

from gatebot.arm import dependencies
from gatebot.arm.dependencies import DependencyCache
from gatebot.cache import locate_cache_folder
from tests.support.project import commit_base, system
from tests.support.sandboxes import use_sandbox

BUILD = "ls > seen; mkdir built; cp score.txt built/score; touch ~/warm"
READS_BUILD = system(
    "float(open('built/score').read())", "assert os.path.exists(os.environ['HOME'] + '/warm')"
)


@pytest.fixture
def project(repo, tmp_path, monkeypatch):
    def commit(kind="overlay", run=BUILD, setup="test -f built/score"):
        top = f'dependencies = {{ run = "{run}", files = ["score.txt"] }}\nsetup = "{setup}"\n'
        commit_base(
            repo, READS_BUILD, {"score.txt": "0.5"}, top=top + use_sandbox(kind, tmp_path, monkeypatch)
        )

    return commit


def count_builds(ran):
    return ran.stderr.count("building the dependencies")


def test_it_is_built_once_for_both_arms_and_again_when_its_files_change(project, gate):
    project()
    assert count_builds(gate({"notes": "1"})) == 1
    assert count_builds(gate({"notes": "2"}, "--hold")) == 0
    assert count_builds(gate({"notes": "3"}, "--no-cache")) == 1
    ran = gate({"score.txt": "0.9"})
    assert (count_builds(ran), ran.code, ran.json["metrics"][0]["base"]) == (1, 0, 0.5)


def test_without_a_sandbox_it_is_shared_within_the_run_and_not_kept(project, gate):
    project("off")
    assert count_builds(gate({"notes": "1"})) == 1
    assert not (locate_cache_folder() / "dependencies").exists()


def test_nothing_else_of_a_candidate_reaches_the_cache(project, gate, tmp_path):
    project(setup="test ! -f spoil || echo 0.1 > built/score")
    (tmp_path / "outside").mkdir()
    assert gate({"spoil": ""}).json["metrics"][0]["candidate"] == 0.1
    gate({"built": ("120000", str(tmp_path / "outside"))})
    assert list((tmp_path / "outside").iterdir()) == []
    (seen,) = locate_cache_folder().glob("dependencies/*/tree/seen")
    assert seen.read_text().split() == ["score.txt", "seen"]
    assert gate({"notes": ""}, "--hold").json["metrics"][0]["candidate"] == 0.5


def test_a_build_tool_rebuilds_from_the_arms_own_files_and_from_nothing_else(repo, gate):
    run = (
        "mkdir built; cp library built/library; echo 0.3 | tee score.txt stubbed > built/score; touch ~/warm"
    )
    # As make would: the library is up to date, and what was built from a placeholder is not.
    setup = (
        "test ! library -nt built/library && test stubbed -nt built/score"
        " && if [ score.txt -nt built/score ]; then cp score.txt built/score; fi"
    )
    top = f'dependencies = {{ run = "{run}", files = ["library", "stubbed"] }}\nsetup = "{setup}"\n'
    commit_base(repo, READS_BUILD, {"score.txt": "0.5", "library": "", "stubbed": "real"}, top=top)
    for score in (0.1, 0.2):  # with a new build, and then with the one that was kept
        ran = gate({"score.txt": str(score)}, "--hold")
        assert (ran.codes, ran.json["metrics"][0]["candidate"]) == (["regression"], score)


def test_a_build_cannot_replace_the_exam(project, gate):
    project(run=f"{BUILD}; echo 'raise SystemExit(3)' > harness.py")
    assert gate({"notes": ""}, "--hold").code == 0


def test_a_candidate_whose_build_fails_is_blocked_and_nothing_is_kept(project, gate):
    project(run=f"grep -q 0 score.txt || exit 7; {BUILD}")
    ran = gate({"score.txt": "none"})
    assert (ran.code, ran.codes) == (1, ["crash"]) and "`dependencies` exited with status 7" in ran.message
    assert len(list(locate_cache_folder().glob("dependencies/*/tree"))) == 1


class Builder:
    def __init__(self):
        self.calls = 0

    def __call__(self, entry):
        self.calls += 1
        (entry.tree / "library").write_bytes(bytes(100_000))


def use(cache, key, build):
    with cache.open_entry(key, build) as entry:
        return (entry.tree / "library").stat().st_size


@pytest.mark.parametrize("damage", ["key/tree/library", "key.json"])
def test_a_damaged_entry_is_built_again(tmp_path, damage):
    cache, build = DependencyCache(tmp_path), Builder()
    use(cache, "key", build)
    (tmp_path / damage).write_text("cut")
    assert (use(cache, "key", build), use(cache, "key", build), build.calls) == (100_000, 100_000, 2)


def test_two_at_once_build_it_once(tmp_path):
    build = Builder()
    threads = [threading.Thread(target=use, args=(DependencyCache(tmp_path), "key", build)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert build.calls == 1


def test_a_build_that_was_killed_is_cleared_and_not_used(tmp_path):
    script = (
        "import os, pathlib, sys; from gatebot.arm.dependencies import DependencyCache\n"
        "cache = DependencyCache(pathlib.Path(sys.argv[1]))\n"
        "with cache.open_entry(sys.argv[2], lambda _: os.kill(os.getpid(), 9)): pass"
    )
    for key in ("key", "other"):
        assert subprocess.run([sys.executable, "-c", script, tmp_path, key]).returncode == -9
    assert use(DependencyCache(tmp_path), "key", Builder()) == 100_000
    assert not (tmp_path / "other").exists()


def test_the_oldest_entries_make_room_unless_they_are_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(dependencies, "MAX_TOTAL_BYTES", 150_000)
    cache = DependencyCache(tmp_path)
    with contextlib.ExitStack() as in_use:
        in_use.enter_context(cache.open_entry("a", Builder()))
        use(cache, "b", Builder())
        use(cache, "c", Builder())
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == ["a", "c"]
