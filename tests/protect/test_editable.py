"""`editable` and `add_only`: what needs approval, in every command that says so."""

import pytest

from gatebot.git import Repository
from gatebot.protect.exam_digest import compute_exam_digest
from gatebot.protect.policy import load_policy
from tests.support import gated
from tests.support.steps import Loop

POLICY = """\
[protect]
editable = ["src/**", "train.py", "*.md"]
add_only = ["tests", "**/*_test.go"]
paths = ["src/grader.py", "tests/golden/**"]
approvals = ["trailer"]
"""
NAMES = "train.py prepare.py src/app.py src/grader.py src/shared.py src/a_test.go tests/test_a.py"
FILES = dict.fromkeys(NAMES.split(), "old") | {
    "shared.py": ("120000", "src/shared.py"),
    "gatebot.toml": POLICY,
}
FILES["tests/package/__init__.py"] = ""
OUTSIDE = "outside protect.editable"
UNASKED = "tests (a test runner loads it unasked)"
SHADOWS = "tests (it could be imported in place of src/app.py)"


@pytest.fixture
def protect(repo, gatebot):
    repo.commit("main", FILES)

    def run(files):
        repo.commit("topic", files)
        return gatebot("protect", "main", "topic", "--json", cwd=repo.path)

    return run


@pytest.mark.parametrize(
    ("files", "rules"),
    [
        ({"train.py": "new", "src/app.py": None, "src/new/b.py": "new", "NOTES.md": "new"}, {}),
        ({"train.py": ("100755", "old")}, {}),
        ({"tests/test_b.py": "new", "src/b_test.go": "new"}, {}),
        ({"prepare.py": "new"}, {"prepare.py": OUTSIDE}),
        ({"prepare.py": ("100755", "old")}, {"prepare.py": OUTSIDE}),
        ({"prepare.py": None, "src/prepare.py": "old"}, {"prepare.py": OUTSIDE}),
        (
            {"sitecustomize.py": "new", "docs/a.md": "new"},
            {"sitecustomize.py": OUTSIDE, "docs/a.md": OUTSIDE},
        ),
        ({"Train.py": "new", "SRC/b.py": "new"}, {"Train.py": OUTSIDE, "SRC/b.py": OUTSIDE}),
        ({"src/Grader.py": "new"}, {"src/Grader.py": "src/grader.py"}),
        ({"src/.gitattributes": "new"}, {"src/.gitattributes": "**/.gitattributes"}),
        ({"src/shared.py": "new"}, {"src/shared.py": "the link shared.py"}),
        ({"src/a_test.go": "new"}, {"src/a_test.go": "**/*_test.go"}),
        ({"tests/test_a.py": None, "tests/test_b.py": "old"}, {"tests/test_a.py": "tests"}),
        ({"tests/test_a.py": ("100755", "old")}, {"tests/test_a.py": "tests"}),
        ({"tests/Test_A.py": "new"}, {"tests/Test_A.py": "tests"}),
        ({"TESTS/test_b.py": "new"}, {"TESTS/test_b.py": "tests"}),
        ({"tests/more": ("120000", "../src")}, {"tests/more": "tests"}),
        ({"tests/unit/conftest.py": "new"}, {"tests/unit/conftest.py": UNASKED}),
        ({"tests/pytest.ini": "new", "tests/__init__.py": ""}, {"tests/pytest.ini": UNASKED}),
        ({"tests/__mocks__/fs.js": "new"}, {"tests/__mocks__/fs.js": UNASKED}),
        ({"tests/app.py": "new"}, {"tests/app.py": SHADOWS}),
        ({"tests/unit/app/__init__.py": "new"}, {"tests/unit/app/__init__.py": SHADOWS}),
        ({"tests/package/app.py": "new", "tests/helpers.py": "new", "tests/app/test_b.py": "new"}, {}),
        ({"tests/golden/new.txt": "new"}, {"tests/golden/new.txt": "tests/golden/**"}),
    ],
)
def test_what_needs_approval(protect, files, rules):
    ran = protect(files)
    assert {each["path"]: each["rule"] for each in ran.json["protected"]["changes"]} == rules
    assert ran.code == (1 if rules else 0)


def test_an_empty_editable_protects_everything(repo, gatebot):
    repo.commit("main", {"gatebot.toml": "[protect]\neditable = []\n"})
    repo.commit("topic", {"a": "new"})
    assert gatebot("protect", "main", "topic", "--json", cwd=repo.path).codes == ["protected-change"]


def test_an_approval_does_not_survive_a_file_that_is_added_later(protect):
    before = protect({"tests/test_a.py": "new"}).json["protected"]
    assert protect({"src/app.py": "new"}).json["protected"] == before
    after = protect({"tests/test_b.py": "new"}).json["protected"]
    assert (after["changes"], after["added"]) == (before["changes"], ["tests/test_b.py"])
    assert after["digest"] != before["digest"]


def test_the_exams_digest_covers_all_but_the_editable_files(repo):
    def digest_after(files):
        commit = repo.commit("main", files)
        repository = Repository.open(repo.path)
        return compute_exam_digest(repository, commit, load_policy(repository, commit))

    first = digest_after(FILES)
    assert digest_after({"train.py": "new", "src/b.py": "new"}) == first
    assert len({first, digest_after({"prepare.py": "new"}), digest_after({"tests/test_b.py": "new"})}) == 3


def test_the_hook_agrees(repo, gatebot):
    repo.commit("main", FILES)
    repo.commit("topic", {"tests/test_c.py": "added on this branch"})
    repo.checkout("topic")
    for name in ("train.py", "prepare.py", "tests/test_a.py", "tests/test_b.py", "tests/test_c.py"):
        (repo.path / name).write_text("new")
    repo.git("add", "--all")
    changes = gatebot("staged", "--json", cwd=repo.path).json["changes"]
    assert [each["path"] for each in changes] == ["prepare.py", "tests/test_a.py"]


def test_try_and_history_agree(repo, gatebot):
    config = gated.CONFIG.replace('paths = ["evals/**"]', 'editable = ["score"]\nadd_only = ["tests"]')
    repo.commit("main", gated.FILES | {"gatebot.toml": config})
    loop = Loop(repo, gatebot)
    assert loop.step({"score": "0.6", "tests/a": "new"}).code == 0
    assert loop.step({"score": "0.7", "tests/a": "newer"}).code == 0
    assert loop.step({"score": "0.8", "system.sh": gated.SYSTEM + "\n"}).codes == ["protected-change"]
    loop.commit({"notes.txt": "new"})
    steps = loop("history", "--json").json["steps"]
    assert [step["protected"] for step in steps] == [[], [], ["notes.txt"]]


def test_doctor_finds_a_grader_that_an_added_module_could_shadow(repo, gatebot):
    config = gated.CONFIG.replace('paths = ["evals/**"]', 'add_only = ["evals/**", "tsets"]')
    config = config.replace("rounds = 1", 'grader = { run = "python3 evals/grade.py" }')
    repo.commit("main", gated.FILES | {"gatebot.toml": config, "evals/grade.py": "import json\n"})
    repo.checkout()
    checkup = gatebot("doctor", "--json", cwd=repo.path).json
    messages = " ".join(each["message"] for each in checkup["reasons"])
    notes = " ".join(note for check in checkup["checks"] for note in check["notes"])
    assert "add a module beside evals/grade.py" in messages
    assert '"tsets" in protect.add_only matches no file' in notes
