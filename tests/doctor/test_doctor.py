import json

import pytest

from gatebot.protect.policy import LEGACY_LIST
from tests.support.project import config
from tests.support.sandboxes import put_on_path, use_sandbox

SCOPE = '[scope]\nauthors = ["agent"]\n'
CASES = {"evals/cases.jsonl": '{"id": "q1", "input": 1}\n'}


def project(paths=("evals/**",), top=SCOPE, **suite):
    return CASES | {"gatebot.toml": config(top, protect={"paths": list(paths)}, **{"run": "true"} | suite)}


def test_a_fresh_set_up_passes_and_says_what_was_not_checked(doctor, repo, gatebot):
    ran = doctor()
    assert (ran.code, ran.codes) == (0, [])
    assert [name for name, check in ran.checks.items() if check["state"] == "open"] == [
        "required check",
        "code owners",
    ]
    assert "Required check. Not checked: it needs GITHUB_TOKEN" in gatebot("doctor", cwd=repo.path).stdout


def test_it_reads_the_work_tree_or_a_commit_and_changes_neither(doctor, repo):
    repo.git("add", "--all")
    repo.git("commit", "--message", "Add gatebot")
    objects = repo.git("count-objects")
    assert doctor({"gatebot.toml": '[protect]\npaths = ["new/**"]\n', "new/a": ""}).codes == ["open-scope"]
    assert doctor({}, "--ref", "HEAD").codes == []
    assert (repo.git("count-objects"), repo.git("diff", "--cached")) == (objects, "")


def test_where_nothing_is_checked_out_it_reads_head(repo, gatebot):
    commit = repo.commit("main", {"gatebot.toml": "[protect]\n"})
    for folder in (repo.path, repo.path / ".git"):
        assert gatebot("doctor", "--json", cwd=folder).json["commit"] == commit


def test_without_a_configuration_it_points_to_init(repo, gatebot):
    ran = gatebot("doctor", cwd=repo.path)
    assert ran.code == 2 and "gatebot init" in ran.text


@pytest.mark.parametrize(
    ("scope", "codes"), [("", ["open-scope"]), ('others = "protect"', []), ('authors = ["a"]', [])]
)
def test_scope(doctor, scope, codes):
    ran = doctor({"gatebot.toml": f"\ufeff[protect]\r\n[scope]\r\n{scope}"})
    assert (ran.code, ran.codes) == (len(codes), codes)


def test_each_pattern_that_matches_nothing_is_named(doctor, repo):
    (repo.path / "link").symlink_to("evals")
    paths = [
        "evals/**",
        "evals/cases.jsonl",
        "EVALS",
        "link/*.jsonl",
        "eval/**",
        "*.jsonl",
        "build/**",
        "**/conftest.py",
    ]
    text = f"{SCOPE}[protect]\npaths = {json.dumps(paths)}\nlists = ['{LEGACY_LIST}']\n[freshness]\nwatch = ['src']"
    files = {
        "gatebot.toml": text,
        LEGACY_LIST: "# old\r\ngone.py\r\nevals\r\n",
        ".gitignore": "build",
        "build/a": "",
    }
    ran = doctor(CASES | files)
    assert set(ran.codes) == {"unmatched-pattern"}
    named = [reason["message"].split('"')[1] for reason in ran.json["reasons"]]
    assert named == ["eval/**", "*.jsonl", "build/**", "src", "gone.py"]


def test_an_add_only_pattern_may_wait_for_its_first_file(doctor):
    ran = doctor({"gatebot.toml": f'{SCOPE}[protect]\nadd_only = ["tests/**"]\n'})
    assert (ran.code, ran.codes) == (0, [])
    assert "in protect.add_only matches no file yet" in str(ran.checks["patterns"])


def test_cases_must_load(doctor):
    task = {"evals/tasks/one/task.json": '{"check_cmd": "true"}'}
    assert doctor(task | project(cases="evals/tasks", grader="checks")).codes == []
    assert doctor(task | project(cases="evals/tasks")).codes == ["invalid-config"]
    assert doctor(project(cases="evals/other.jsonl")).codes == ["no-cases"]
    assert doctor(project() | {"evals/cases.jsonl": "{"}).codes == ["invalid-cases"]


TREE = {
    "tools/grade.py": "import json\nfrom . import rubric\nimport shared.text",
    "tools/rubric.py": "",
    "shared/text.py": "",
    "tools/plain.py": "",
    "tools/all.sh": "#!/bin/sh\n# don't\nset -e\npython3 app.py \\\n  --fast | python3 tools/score.py\n",
    "tools/score.py": "import os, app\nopen(os.environ['GATEBOT_OUT'])",
    "tools/my grader.js": "",
    "app.py": "",
    "Makefile": "",
    "promptfooconfig.yaml": "",
}
GRADER = ["tools/grade.py", "tools/rubric.py", "shared/text.py"]


@pytest.mark.parametrize(
    ("suite", "exposed"),
    [
        ({"grader": {"run": "python3 tools/grade.py"}}, GRADER),
        ({"grader": {"run": "A=1 uv run python -u -m tools.grade"}}, GRADER),
        (
            {"grader": {"run": "cd tools && ./plain.py --rubric=rubric.py"}},
            ["tools/plain.py", "tools/rubric.py"],
        ),
        ({"grader": {"run": "node 'tools/my grader.js'"}}, ["tools/my grader.js"]),
        ({"grader": {"run": "make grade"}}, ["Makefile"]),
        ({"grader": {"run": "sh -c 'python3 tools/plain.py'"}}, ["tools/plain.py"]),
        ({"cases": {"run": "python3 tools/plain.py"}}, ["tools/plain.py"]),
        ({"run": ".venv/bin/python tools/score.py app.py"}, ["tools/score.py"]),
        ({"run": "python3 app.py; python3 tools/plain.py"}, ["tools/plain.py"]),
        ({"run": "sh tools/all.sh"}, ["tools/all.sh", "tools/score.py"]),
        ({"run": "npx promptfoo@1 eval -o $GATEBOT_OUT"}, ["promptfooconfig.yaml"]),
        # The system under test is the candidate's to change.
        ({"run": "python3 app.py", "grader": {"run": "true"}}, []),
        ({"run": "make && hyperfine --export-json $GATEBOT_OUT 'python3 app.py'"}, []),
        ({"run": "echo 'an open quote"}, []),
    ],
)
def test_what_scores_a_suite_must_be_protected(doctor, suite, exposed):
    ran = doctor(TREE | project(**suite))
    assert ran.codes == ["unprotected-exam"] * bool(exposed), ran
    if exposed:
        assert ran.message.endswith(f": {', '.join(exposed)}.")
        assert doctor(project(["evals/**", *exposed], **suite)).codes == []


TESTS = {
    "tests/test_app.py": "",
    "conftest.py": "",
    "src/test_inline.py": "",
    "pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = [\n  "tests",\n]\n',
    "setup.cfg": "[metadata]\n",
    "evals/pytest.ini": "",
}


@pytest.mark.parametrize(
    ("run", "exposed"),
    [
        ("python3 -m pytest --junitxml=$GATEBOT_OUT", "tests/test_app.py, conftest.py, pyproject.toml"),
        (
            ".venv/bin/pytest --cov src tests/test_app.py::test_a",
            "tests/test_app.py, conftest.py, pyproject.toml",
        ),
        ("pytest -c evals/pytest.ini src", "src/test_inline.py, conftest.py"),
    ],
)
def test_pytests_tests_hooks_and_settings_must_be_protected(doctor, run, exposed):
    ran = doctor(TESTS | project(run=run))
    assert (ran.codes, ran.message.partition(": ")[2]) == (["unprotected-exam"], f"{exposed}.")
    assert "protect.add_only" in ran.json["reasons"][0]["advice"]


def test_a_script_that_is_not_there_is_a_warning(doctor):
    grader = {"run": "python3 evals/grade.py out.py && sh $HOME/more.sh", "isolated": True}
    ran = doctor(project(grader=grader))
    assert (ran.code, ran.checks["scoring"]["state"]) == (0, "warning")
    assert "starts evals/grade.py, which" in ran.checks["scoring"]["notes"][0]
    assert doctor({"evals/grade.py": ""}).checks["scoring"]["state"] == "passed"


def test_files_that_pytest_would_obey_are_a_warning_until_they_are_protected(doctor):
    files, run = {"tests/test_app.py": "", "evals/pytest.ini": ""}, "pytest -c evals/pytest.ini tests"
    ran = doctor(files | project(["evals", "tests"], run=run))
    assert ran.code == 0 and '"conftest.py"' in ran.checks["scoring"]["notes"][0]
    ran = doctor(project(["evals", "tests", "**/conftest.py"], run=run))
    assert (ran.code, ran.checks["scoring"]["state"]) == (0, "passed")


def test_a_sandbox_that_is_turned_off(doctor):
    assert doctor(project(top=f'{SCOPE}[sandbox]\nmode = "off"')).codes == ["no-sandbox"]


def test_the_sandbox_is_really_tried(repo, gatebot, init, write, tmp_path, monkeypatch):
    write(project())
    init()
    use_sandbox("copy", tmp_path, monkeypatch)
    assert gatebot("doctor", "--json", cwd=repo.path).codes == []
    put_on_path(tmp_path, monkeypatch, "bwrap", "echo 'bwrap: no user namespaces' >&2; exit 1")
    ran = gatebot("doctor", "--json", cwd=repo.path)
    assert (ran.code, ran.codes) == (1, ["no-sandbox"]) and "no user namespaces" in ran.message


def test_workflows_are_known_by_their_content(doctor, repo):
    folder = repo.path / ".github/workflows"
    (folder / "gatebot.yml").rename(folder / "checks.yaml")
    assert doctor().codes == []
    (folder / "checks.yaml").rename(folder / "checks.yml.off")
    (folder / "gatebot-approval.yml").unlink()
    assert doctor().codes == ["missing-workflow"] * 2
    assert doctor({"gatebot.toml": f'{SCOPE}[protect]\napprovals = ["signature"]'}).codes == [
        "missing-workflow"
    ]


@pytest.mark.parametrize(
    ("change", "job"), [({"shards": 2}, "wave-2"), ({"top": f"{SCOPE}[confirm]"}, "reserve")]
)
def test_a_workflow_that_the_configuration_has_outgrown(doctor, repo, init, change, job):
    (repo.path / ".github/workflows/gatebot.yml").unlink()
    doctor(project())
    init()
    ran = doctor(project(**change))
    assert ran.codes == ["invalid-workflow"] and job in ran.message
    (repo.path / ".github/workflows/gatebot.yml").unlink()
    init()
    assert doctor().codes == []


def test_a_variable_that_the_workflow_does_not_set_is_a_warning(doctor):
    ran = doctor(project(env=["MODEL_KEY"]))
    assert ran.code == 0 and "MODEL_KEY" in ran.checks["workflows"]["notes"][0]


def test_a_files_name_stays_text(doctor, repo, gatebot):
    doctor({"tests/test_\x1b[2J\n::error::.py": ""} | project(run="pytest tests"))
    text = gatebot("doctor", cwd=repo.path).text
    assert "unprotected-exam" in text and "\x1b" not in text and "\n::error" not in text


def test_a_required_job_that_can_be_skipped(doctor, repo):
    assert doctor(project()).codes == []
    gate = ".github/workflows/gatebot.yml"
    ran = doctor({gate: (repo.path / gate).read_text().replace("if: always()", "if: success()")})
    assert ran.codes == ["invalid-workflow"] and "always()" in ran.message
