"""The recipes that `init` offers, in repositories that have each tool's files."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from gatebot.doctor import checkup
from gatebot.doctor.workflow_file import parse_workflow
from gatebot.init.configuration import TURN_ON
from gatebot.init.recipes import RECIPES
from gatebot.model.parse import parse_config
from tests.support.project import lines

GATE = ".github/workflows/gatebot.yml"
TEST = "def test_it():\n    pass\n"
GO = {"go.mod": "module example.com/a\n"}


def package(tool):
    return {"package.json": json.dumps({"devDependencies": {tool: "1"}})}


FILES = {
    "pytest": {"tests/unit/test_a.py": TEST, "pyproject.toml": "[tool.pytest.ini_options]\n"},
    "jest": package("jest") | {"src/a.test.ts": "", "src/__snapshots__/a.snap": "", "jest.config.js": ""},
    "vitest": package("vitest") | {"src/a.spec.ts": ""},
    "mocha": package("mocha") | {"test/a.js": ""},
    "go-test": GO | {"eval2/a_test.go": "package a\r\nfunc TestA(t *testing.T) {}\r\n"},
    "pytest-benchmark": {"bench/bench_a.py": "def test_a(\n    data, benchmark\n):\n    pass\n"},
    "go-bench": GO | {"a_test.go": "package a\nfunc BenchmarkA(b *testing.B) {}\n"},
    "criterion": {"Cargo.toml": "[package]\n", "benches/a.rs": "use criterion::Criterion;\n"},
    "shell-metrics": {"measure.sh": 'echo "METRIC total_ms=$1"\n'},
    "python-metrics": {"score.py": 'print(f"METRIC loss={1 / 3}")\n'},
    "promptfoo": {"quality/promptfooconfig.yaml": ""},
    "inspect": {"quiz.py": "\ufefffrom inspect_ai import Task, task\n\n@task\ndef quiz(): ...\n"},
    "deepeval": {"tests/test_answers.py": f"from deepeval import assert_test\n{TEST}"},
}


@pytest.fixture
def turn_on(repo, init, write):
    """Run `init` among these files, turn its offer on as it says to, and return the configuration."""

    def run(files):
        write(files)
        ran = init("--agent", "agent")
        assert TURN_ON in ran.stdout, ran
        before = parse_config((repo.path / "gatebot.toml").read_text())
        assert not (before.suites or before.confirm or before.setup)
        subprocess.run(TURN_ON, shell=True, cwd=repo.path, check=True)
        return parse_config((repo.path / "gatebot.toml").read_text())

    return run


@pytest.fixture
def doctor(repo, gatebot, monkeypatch):
    monkeypatch.setattr(checkup, "find_sandbox_error", lambda folder: None)
    return lambda: gatebot("doctor", "--json", cwd=repo.path)


@pytest.mark.parametrize("name", [recipe.name for recipe in RECIPES])
def test_each_recipe_is_offered_alone_and_doctor_accepts_it(turn_on, doctor, name):
    config = turn_on(FILES[name])
    assert list(config.suites) == [name]
    suite = config.suites[name]
    assert not suite.network and not suite.env and "PLACES" not in suite.run
    assert bool(suite.gateways) == (name in ("promptfoo", "inspect", "deepeval"))
    assert bool(config.confirm) == (suite.format != "junit")
    assert bool(config.protect.add_only) or suite.format != "junit"
    if "seconds" in suite.metrics:
        assert suite.metrics["seconds"].each == "id" and suite.metrics["seconds"].min_gain
    for command in (config.setup or "", suite.run):
        subprocess.run(["sh", "-n", "-c", command], check=True)
    ran = doctor()
    assert ran.code == 0 and "warning" not in [check["state"] for check in ran.json["checks"]], ran


def test_all_recipes_fit_in_one_file(turn_on, doctor):
    files = {path: text for each in FILES.values() for path, text in each.items()}
    files["package.json"] = json.dumps({"devDependencies": dict.fromkeys(["jest", "vitest", "mocha"], "1")})
    assert list(turn_on(files).suites) == [recipe.name for recipe in RECIPES]
    assert doctor().codes == []


def test_with_no_tool_it_offers_the_safe_set_up_and_its_workflow_is_ready(repo, turn_on, doctor, gatebot):
    cases = lines({"id": str(number), "input": number, "expected": number} for number in range(30))
    config = turn_on({"evals/cases.jsonl": cases, "evals/run.py": "", "evals/grade.py": ""})
    assert config.confirm and config.suites["main"].grader.isolated
    [command] = [
        line for line in (repo.path / "gatebot.toml").read_text().splitlines() if "split seal" in line
    ]
    assert gatebot(*command.split()[2:], cwd=repo.path, env={"GATEBOT_HOLDOUT_KEY": "k" * 32}).code == 0
    ran = doctor()
    assert ran.code == 0 and "warning" not in [check["state"] for check in ran.json["checks"]], ran
    assert "A gain in main showed again on its holdout." in ran.json["proves"]
    jobs = parse_workflow((repo.path / GATE).read_text(), GATE).jobs
    assert [name for name, job in jobs.items() if "secrets.GATEBOT_HOLDOUT_KEY" in str(job)] == ["confirm"]


def test_files_of_other_people_or_with_odd_names_are_passed_over(turn_on):
    odd = [
        "node_modules/a/test_a.py",
        "a'''$(id)/tests/test_a.py",
        "-x/promptfooconfig.yaml",
        "a b/test_a.py",
    ]
    assert list(turn_on(dict.fromkeys(odd, TEST) | {"package.json": "{"}).suites) == ["main"]


def test_tests_among_the_sources_are_protected_and_the_sources_are_not(turn_on):
    config = turn_on({"app/test_a.py": TEST, "app/a.py": "", "lib/tests/test_b.py": TEST})
    assert config.protect.add_only == ["lib/tests/**", "**/test_*.py"]


@pytest.mark.parametrize(
    ("files", "ending"),
    [
        ({"pyproject.toml": "not TOML"}, "pytest"),
        (
            {"pyproject.toml": "project = 1", "requirements-dev.txt": ""},
            "pytest -r requirements-dev.txt -e .",
        ),
        ({"pyproject.toml": "[project.optional-dependencies]\ndev = []\ntest = []"}, '-e ".[test]"'),
        ({"pyproject.toml": "[project]\n[dependency-groups]\ntests = []"}, "-e . --group tests"),
    ],
)
def test_setup_installs_what_a_python_project_declares(turn_on, files, ending):
    assert turn_on({"tests/test_a.py": TEST} | files).setup.strip().endswith(ending)


def commit_pytest_recipe(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")  # so that the sandbox shows it
    file = repo.path / "gatebot.toml"
    setup = tomllib.loads(file.read_text())["setup"]  # it would need the network
    file.write_text(file.read_text().replace(setup, "true").replace(".venv/bin/python", sys.executable))
    repo.git("add", "--all")
    repo.git("commit", "--message", "Add gatebot")


def test_the_pytest_recipe_gates_a_repository(repo, turn_on, gatebot, monkeypatch):
    turn_on({"app.py": "A = 1", "tests/test_a.py": "import app\ndef test_a():\n    assert app.A == 1\n"})
    commit_pytest_recipe(repo, monkeypatch)
    repo.commit(
        "tested", {"app.py": "A = B = 1", "tests/test_b.py": "import app\ndef test_b():\n    assert app.B\n"}
    )
    repo.commit("broken", {"app.py": "A = 2"})
    assert gatebot("gate", "main", "tested", "--json", cwd=repo.path).codes == []
    assert "regression" in gatebot("gate", "main", "broken", "--json", cwd=repo.path).codes


def test_the_pytest_recipe_gates_a_release_whose_tests_import_new_code(repo, turn_on, gatebot, monkeypatch):
    many = "import pytest\n@pytest.mark.parametrize('n', range(20))\ndef test_a(n):\n    assert n < 20\n"
    turn_on({"app.py": "", "tests/test_a.py": many})
    commit_pytest_recipe(repo, monkeypatch)
    new_test = {"tests/test_b.py": "from app import B\ndef test_b():\n    assert B\n"}

    def release(name, files):
        repo.commit(name, new_test | files)
        return gatebot("gate", "--release", "main", name, "--json", cwd=repo.path)

    assert release("works", {"app.py": "B = 1"}).code == 0
    assert release("fails", {"app.py": "B = 0"}).codes == ["new-failure"]
    unmeasured = release("all-new", {"app.py": "B = 1", "tests/test_a.py": f"from app import B\n{many}"})
    assert unmeasured.codes == ["too-many-errors"]
    assert "code that the base lacks" in unmeasured.json["reasons"][0]["advice"]


def test_a_printed_metric_is_only_watched_until_its_direction_is_known(repo, turn_on, gatebot):
    config = turn_on({"measure.sh": 'echo "METRIC size=$(wc -c < app.txt)"', "app.txt": "four"})
    assert config.protect.paths == ["measure.sh"] and not config.suites["shell-metrics"].gates()
    repo.git("add", "--all")
    repo.git("commit", "--message", "Add gatebot")
    assert "Metric size: mean 4" in gatebot("calibrate", "--passes", "3", cwd=repo.path).stdout


def test_a_python_script_with_no_requirements_installs_nothing(turn_on):
    assert turn_on(FILES["python-metrics"]).setup.strip() == "python3 -m venv .venv"
