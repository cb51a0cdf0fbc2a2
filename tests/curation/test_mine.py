"""Tasks from a repository's history."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gatebot.curation.mining import convention_changes
from gatebot.curation.mining.file_kinds import UNKNOWN_CHECK, guess_check
from tests.curation.exam import TASKS, contents
from tests.support.project import config
from tests.support.repository import IDENTITY

SUBJECT = "Raise the default timeout to 45s"


def client(value):
    return {
        "app/client.py": f"from . import units\nTIMEOUT = {value}\n",
        "tests/test_client.py": f"from app import client\nassert client.TIMEOUT == {value}\n",
    }


@pytest.fixture
def before(repo):
    others = dict.fromkeys(["app/__init__.py", "app/units.py", "app/unrelated.py", "README.md"], "")
    return repo.commit("main", client(30) | others, "Add a client with a default")


@pytest.fixture
def mine(repo, gatebot, tmp_path):
    """The report, and the files of each task."""

    def run(source=repo.path):
        ran = gatebot("cases", "mine", source, "--out", "mined", "--json")
        assert ran.code == 0, ran
        return ran.json, [contents(folder) for folder in tmp_path.glob("mined/*")]

    return run


def test_a_task_has_a_sparse_fixture_from_before_and_the_test_from_after(repo, before, mine, tmp_path):
    after = repo.commit("main", client(45) | {"README.md": "It waits 45 seconds."}, SUBJECT)
    report, [files] = mine()
    task = json.loads(files.pop("task.json"))
    assert {path: data.decode() for path, data in files.items()} == {
        **{f"fixture/{path}": text for path, text in client(30).items()},
        "fixture/app/__init__.py": "",
        "fixture/app/units.py": "",
        "hidden/tests/test_client.py": client(45)["tests/test_client.py"],
        "solution/app/client.py": client(45)["app/client.py"],
    }
    assert (report["commits"], report["tasks"], task["needs_review"]) == (1, 1, True)
    assert task["commits"] == {"before": before, "after": after}
    assert task["evidence"] == {"subject": SUBJECT, "added": ["45"], "removed": ["30"], "answers": ["45"]}
    assert "45" not in task["prompt"]
    assert next(tmp_path.glob("mined/*")).name[:7] not in after


def test_the_prompt_blanks_the_new_value_and_keeps_its_paths_readable(repo, before, mine):
    repo.commit("main", client('"/".join(["app", "v3"])'), "Default to v3")
    _, [files] = mine()
    prompt = json.loads(files["task.json"])["prompt"]
    assert prompt == "Make this change: Default to …\nStart in app/client.py."


def test_the_gate_refuses_a_mined_task_until_it_is_reviewed(repo, before, mine, gatebot):
    repo.commit("main", client(45), SUBJECT)
    _, [files] = mine()
    task = json.loads(files["task.json"])
    exam = {f"evals/tasks/one/{path}": data for path, data in files.items()}
    repo.commit("main", exam | {"gatebot.toml": config(**TASKS)})

    def plan(branch):
        repo.commit(branch, {"notes.txt": "nothing"})
        return gatebot("plan", "main", branch, "--out", f"../{branch}", "--json", cwd=repo.path)

    assert "needing review" in plan("early").message
    repo.commit("main", {"evals/tasks/one/task.json": json.dumps(task | {"needs_review": False})})
    assert plan("late").code == 0


def test_it_picks_by_the_words_of_the_message(repo, before, mine, monkeypatch):
    monkeypatch.setattr(convention_changes, "BATCH_SIZE", 2)
    picked = [
        "Follow the convention",
        "Renamed it",
        "New DEFAULTS",
        "Wait\n\nBy contract.",
        "fix(format): wait",
    ]
    for value, message in enumerate(
        [*picked, "Wait longer", "Add information", f"Undo\n\ncommit {before}"], 40
    ):
        repo.commit("main", client(value), message)
    report, tasks = mine()
    subjects = {json.loads(files["task.json"])["evidence"]["subject"] for files in tasks}
    assert (report["commits"], subjects) == (5, {message.partition("\n")[0] for message in picked})


@pytest.mark.parametrize(
    ("code", "test", "added"),
    [
        ('mode = "{}"', 'expect(mode).toBe("{}")', ("fast", "safe")),
        ("{} = compute()", "assert app.{}", ("OLD_LIMIT", "NEW_LIMIT")),
        ("usage {}", 'assert run("tool {} x")', ("--out", "--output")),
        ("strict = {}", "assert strict is {}", ("False", "True")),
        ("port = {}", "self.assertEqual(\n    url,\n    'host:{}',\n)", ("8080", "8443")),
        ("port = {}\r", "assert port == {}\r", ("8080", "8443")),
    ],
    ids=["literal", "constant", "flag", "boolean", "wrapped", "crlf"],
)
def test_the_evidence_is_a_value_that_changed_in_code_and_assertion(repo, mine, code, test, added):
    for value in added:
        repo.commit(
            "main", {"app": code.format(value) + "\n", "tests/é t": test.format(value) + "\n"}, "Rename"
        )
    _, [files] = mine()
    evidence = json.loads(files["task.json"])["evidence"]
    assert (evidence["removed"], evidence["added"]) == ([added[0]], [added[1]])


def test_a_commit_without_that_evidence_is_counted_and_skipped(repo, before, mine):
    for files in (
        {"a.py": "X = 51\n"},
        {"test_b.py": "assert x == 52\n"},
        {"c.py": "X = 53\n", "test_c.py": "assert x == 99\n"},
        {"d.py": "X = 54\n", "test_d.py": "setup(54)\n"},
        {"e.py": "# 55\n", "test_e.py": "assert x == 55\n"},
        {"f.md": "56\n", "test_f.py": "assert x == 56\n"},
        {"g.py": "X = 1\n", "test_g.py": "assert x == 1\n"},
        client(57) | {"data": "row\n" * 2001},
        client(58) | {f"many/{number}": "" for number in range(40)},
    ):
        repo.commit("main", files, SUBJECT)
    report, tasks = mine()
    assert (report["skipped"], report["tasks"], tasks) == ({"no_evidence": 7, "too_large": 2}, 0, [])


def test_a_merge_makes_no_task_and_its_branch_does(repo, before, mine):
    topic = repo.commit("topic", client(45), SUBJECT)
    repo.checkout()
    repo.git("merge", "--no-ff", "--message=Merge the new default", "topic")
    report, [files] = mine()
    assert (report["commits"], json.loads(files["task.json"])["commits"]["after"]) == (1, topic)


def test_links_and_submodules_are_skipped(repo, before, mine, tmp_path):
    def special(number):
        link = ("120000", f"../target-{number}")
        return {"app/units.py": link, "tests/test_link.py": link, "vendor": ("160000", str(number) * 40)}

    repo.commit("main", special(1))
    repo.commit("main", client(45) | special(2), SUBJECT)
    assert mine()[0]["tasks"] == 1
    names = {path.name for path in tmp_path.glob("mined/**/*")} | {
        name for _, _, files in os.walk(tmp_path / "mined") for name in files
    }
    assert "client.py" in names and names.isdisjoint({"units.py", "test_link.py", "vendor"})


def test_nothing_is_checked_out_or_run(repo, before, mine, tmp_path):
    marker = tmp_path / "ran"
    running = {path: f"open({str(marker)!r}, 'w')\n{text}" for path, text in client(45).items()}
    repo.commit("main", running | {".gitattributes": "* diff=own filter=own\n"}, SUBJECT)
    repo.checkout()
    for setting in ("diff.own.textconv", "diff.own.command", "filter.own.smudge", "core.fsmonitor"):
        repo.git("config", setting, f"touch {marker}")
    (repo.path / "app/client.py").write_text("Work in progress")
    untouched = contents(repo.path)
    assert mine()[0]["tasks"] == 1
    assert contents(repo.path) == untouched and not marker.exists()


def test_a_bare_shallow_clone_is_mined_as_far_as_it_goes(repo, before, mine, tmp_path):
    for value in (45, 60):
        repo.commit("main", client(value), SUBJECT)
    repo.git("clone", "--bare", "--depth=2", repo.path.as_uri(), "../clone.git")
    report, _ = mine(tmp_path / "clone.git")
    assert (report["tasks"], report["shallow"]) == (1, True)


def test_odd_bytes_and_a_missing_lfs_object_stop_nothing(repo, before, mine):
    odd = os.fsdecode(b"caf\xe9.bin")
    repo.commit("main", client(45) | {odd: b"\0\xff"}, b"Caf\xe9 default")
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    repo.commit("main", client(60) | {"model.bin": pointer}, SUBJECT)
    report, [files] = mine()
    assert (report["skipped"], files[f"solution/{odd}"]) == ({"unreadable": 1}, b"\0\xff")


def test_mining_again_keeps_a_reviewed_task(repo, before, mine, tmp_path):
    repo.commit("main", client(45), SUBJECT)
    mine()
    next(tmp_path.glob("mined/*/task.json")).write_text("reviewed")
    report, [files] = mine()
    assert (report["skipped"], files["task.json"]) == ({"already_mined": 1}, b"reviewed")


def test_an_output_folder_inside_the_repository_is_refused(repo, before, gatebot, tmp_path):
    repo.commit("main", client(45), SUBJECT)
    repo.checkout()
    repo.git("worktree", "add", "--detach", "../linked")
    (tmp_path / "link").symlink_to(repo.path)
    for out in ("repo", "repo/mined", "repo/.git/mined", "link/mined", "linked/mined", "other/../repo/mined"):
        ran = gatebot("cases", "mine", "repo/app", "--out", out, "--json")
        assert ran.code == 2 and "inside the repository" in ran.message, out
    assert not list(tmp_path.rglob("task.json"))
    assert gatebot("cases", "mine", "repo", "--out", "repo-mined", "--json").json["tasks"] == 1


@pytest.mark.parametrize(
    ("source", "code"), [("absent", "usage"), (".", "not-a-repository"), ("repo", "unknown-ref")]
)
def test_no_history_is_an_error(repo, gatebot, source, code):
    ran = gatebot("cases", "mine", source, "--out", "mined", "--json")
    assert (ran.code, ran.codes) == (2, [code])


@pytest.mark.parametrize(
    ("path", "text", "check"),
    [
        ("my tests/test_a.py", "def test_a(): ...", "python3 -m pytest -q 'my tests/test_a.py'"),
        ("a.test.js", "require('node:test')", "node --test a.test.js"),
        ("a_test.go", "", "go test ./..."),
        ("tests/a.zig", "", UNKNOWN_CHECK),
    ],
)
def test_the_check_is_guessed_from_the_tests(path, text, check):
    assert guess_check({path: text}, []) == check


def pluralise(rule, *rows, top=""):
    table = "".join(f"    {row!r},\n" for row in rows)
    test = "def test_it(word, many):\n    assert app.plural(word) == many\n"
    return {
        "src/app/__init__.py": f"{top}\ndef plural(word):\n    return {rule}\n",
        "tests/test_app.py": f"import app, pytest\n@pytest.mark.parametrize('word, many', [\n{table}])\n{test}",
    }


@pytest.fixture
def validate(gatebot, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    return lambda: gatebot("cases", "validate", "mined")


def test_a_fix_with_a_new_row_in_a_package_that_needs_installing_is_a_valid_task(repo, mine, validate):
    top = "import importlib.metadata\nfrom ._version import __version__\nimportlib.metadata.version(__name__)"
    repo.commit("main", pluralise("word + 's'", ("cat", "cats"), top=top))
    fixed = pluralise("word and word + 's'", ("cat", "cats"), (None, None), top=top)
    repo.commit("main", fixed, "Fix a crash without a word")
    assert mine()[0]["tasks"] == 1
    assert validate().code == 0


def test_a_test_that_starts_python_in_another_folder_finds_the_package(repo, mine, validate):
    test = (
        "import subprocess, sys, unittest, app\nclass Size(unittest.TestCase):\n    def test_it(self):\n"
        "        said = subprocess.check_output([sys.executable, '-c', 'import app; print(app.size)'], cwd='/')\n"
        "        self.assertEqual(int(said), {})\n"
    )
    for size in (30, 45):
        files = {"src/app.py": f"size = {size}\n", "test_app.py": test.format(size)}
        repo.commit("main", files, "Fix the size")
    assert mine()[0]["tasks"] == 1
    assert validate().code == 0


def test_a_changed_helper_is_checked_through_the_tests_beside_it(repo, mine, validate):
    helper = "import app\nclass Shared:\n    def test_it(self):\n        self.assertEqual(app.size, {})\n"
    user = "from unittest import TestCase\nfrom . import Shared\nclass One(TestCase, Shared): pass\n"
    for size in (30, 45):
        files = {"app.py": f"size = {size}\n", "tests/__init__.py": helper.format(size)}
        repo.commit("main", files | {"tests/test_one.py": user}, "Fix the size")
    _, [files] = mine()
    assert "hidden/tests/test_one.py" in files
    assert validate().code == 0


def test_imports_are_followed_through_a_link_and_an_added_import_path(repo, mine, validate):
    support = {
        "tests/conftest.py": "import sys\nsys.path.insert(0, 'docs')\nimport sample, linked\n",
        "tests/linked.py": ("120000", "../tools/real.py"),
        "tools/real.py": "",
        "docs/sample.py": "",
    }
    repo.commit("main", support | pluralise("word", ("fish", "fish")))
    repo.commit("main", pluralise("word and word + 's'", (None, None), ("a", "as")), "Fix plurals")
    _, [files] = mine()
    assert {"fixture/tests/linked.py", "fixture/docs/sample.py"} <= files.keys()
    assert validate().code == 0


def test_a_fix_needs_a_new_assertion_and_must_be_recent(repo, mine):
    rows = [("cat", "cats"), ("dog", "dogs")]
    repo.commit("main", pluralise("word + 's'", rows[0]))
    repo.commit("main", pluralise("f'{word}s'", *rows), "Fix dogs")
    repo.commit("main", pluralise("word + chr(115)", *reversed(rows)), "Fix the order")
    repo.commit("main", pluralise("word + 's'", rows[0]), "Fix: drop a test")
    repo.checkout()
    later = {"GIT_COMMITTER_DATE": "2099-01-01T00:00:00Z"}
    command = ["git", "commit", "--quiet", "--allow-empty", "--message=Go on"]
    subprocess.run(command, cwd=repo.path, env=os.environ | IDENTITY | later, check=True)
    assert mine()[0]["skipped"] == {"no_evidence": 2, "too_old": 1}
