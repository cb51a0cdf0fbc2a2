"""The recipes that `init` can offer: how each tool is recognised, and the configuration that gates it."""

from dataclasses import dataclass
from typing import Literal

Toolchain = Literal["python", "node"]


@dataclass(frozen=True)
class Recipe:
    """One tool's suite. Its patterns are those of `protect.paths`."""

    name: str  # of the suite too
    files: tuple[str, ...]  # patterns of the tool's tests, benchmarks or tasks
    suite: str  # the keys of the suite's table. PLACES stands for where the files are
    sign: str = ""  # a regular expression that such a file must contain
    manifest: tuple[str, str] | None = None  # a file at the root, and a text that it must contain
    unless: str = ""  # a regular expression for paths that are not the tool's
    # What is protected of the files: the patterns that match, each file's folder of tests, or one file alone.
    protects: Literal["patterns", "folders", "first"] = "patterns"
    is_tests: bool = False  # a pull request may add such files
    test_data: tuple[str, ...] = ()  # patterns that are treated as the tests are, if they match
    settings: tuple[str, ...] = ()  # patterns that are protected if they match
    forbidden: tuple[str, ...] = ()  # patterns that are protected even if they do not
    toolchain: Toolchain | None = None  # installs the project
    packages: tuple[str, ...] = ()  # what that toolchain installs beside it
    setup: tuple[str, ...] = ()  # further commands
    calls_a_model: bool = False


PLACES = "PLACES"
NAME = "NAME"  # stands for what the group of that name in `sign` matched
NODE_TOOLS = '"$HOME/tools"'  # outside the tree, so that the project's own package manager is not disturbed

PYTEST_TESTS = ("**/test_*.py", "**/*_test.py")
PYTEST_SETTINGS = (
    "**/conftest.py",
    "**/*pytest.ini",
    "**/*pytest.toml",
    "**/pyproject.toml",
    "**/setup.cfg",
    "**/tox.ini",
)
NODE_TESTS = ("**/*.test.*", "**/*.spec.*", "**/__tests__/**", "test/**", "tests/**")
GO_TESTS = ("**/*_test.go",)
GO_BUILD = "go test -run '^$' ./..."

TESTS_MUST_HOLD = """\
format = "junit"
rounds = 1
max_regressed = 0  # a fixed test does not make up for a broken one
metrics.passed = { goal = "hold", margin = 0 }"""
SECONDS_MUST_IMPROVE = """\
metrics.seconds = { goal = "improve", margin = 0.05, scale = "log", claim = "panel", each = "id", min_gain = 0.02 }"""

PRINTS_A_METRIC = r"""["']METRIC (?P<NAME>[A-Za-z_]\w*)="""
# The direction cannot be read from a script, and a wrong guess would pass a loss.
METRIC_IS_WATCHED = """\
# Keep the code that may change out of this script, and seed it from $GATEBOT_SEED.
format = "metrics"
metrics.NAME = { goal = "watch" }  # add `better = "lower"` or "higher", calibrate, and make the goal "improve\""""

GATEWAY = """\
[gateways.model]  # keeps the key outside the sandbox. For another provider, see docs/llm.md
url = "https://api.openai.com/v1"
key_env = "OPENAI_API_KEY"
url_env = "OPENAI_BASE_URL"
max_calls = 5000"""

# Offered where no tool is recognised, and otherwise shown as an example.
OWN_CASES = """\
[suites.main]
cases = "evals/cases.jsonl"  # one {"id": ..., "input": ..., "expected": ...} a line
run = "python3 -m evals.run"  # reads $GATEBOT_CASES, writes {"id": ..., "output": ...} rows to $GATEBOT_OUT
grader = { run = "python3 evals/grade.py", isolated = true }  # see docs/graders.md
holdout = { source = "evals/holdout.sealed", key_env = "GATEBOT_HOLDOUT_KEY" }
metrics.accuracy = { goal = "improve", margin = 0.02 }  # `gatebot calibrate` suggests a margin"""

RECIPES = (
    Recipe(
        "pytest",
        PYTEST_TESTS,
        # Without the flag pytest stops at one file that does not load, as a release's new tests do in the last tag.
        f"""\
run = '.venv/bin/python -m pytest PLACES --continue-on-collection-errors --junitxml="$GATEBOT_OUT"'
{TESTS_MUST_HOLD}""",
        sign=r"\A(?![\s\S]*^(from|import) deepeval)[\s\S]*\bdef test",
        unless=r"(^|/)(bench\w*|perf\w*)/",
        protects="folders",
        is_tests=True,
        forbidden=PYTEST_SETTINGS,
        toolchain="python",
        packages=("pytest",),
    ),
    Recipe(
        "jest",
        NODE_TESTS,
        f"""\
run = '''
JEST_JUNIT_OUTPUT_FILE="$GATEBOT_OUT" JEST_JUNIT_ADD_FILE_ATTRIBUTE=true JEST_JUNIT_REPORT_TEST_SUITE_ERRORS=true \\
  npx jest --ci --reporters={NODE_TOOLS}/node_modules/jest-junit
'''
{TESTS_MUST_HOLD}""",
        manifest=("package.json", '"jest":'),
        is_tests=True,
        test_data=("**/__snapshots__/**", "**/__mocks__/**"),
        settings=("package.json", "**/jest.config.*", "**/jest.setup.*"),
        toolchain="node",
        packages=("jest-junit",),
    ),
    Recipe(
        "vitest",
        NODE_TESTS,
        f"""run = 'npx vitest run --reporter=junit --outputFile="$GATEBOT_OUT"'\n{TESTS_MUST_HOLD}""",
        manifest=("package.json", '"vitest":'),
        is_tests=True,
        test_data=("**/__snapshots__/**", "**/__mocks__/**"),
        settings=("package.json", "**/vitest.*", "**/vite.config.*"),
        toolchain="node",
    ),
    Recipe(
        "mocha",
        NODE_TESTS,
        f"""run = 'npx mocha --reporter xunit --reporter-option output="$GATEBOT_OUT"'\n{TESTS_MUST_HOLD}""",
        manifest=("package.json", '"mocha":'),
        is_tests=True,
        settings=("package.json", "**/.mocharc.*"),
        toolchain="node",
    ),
    Recipe(
        "go-test",
        GO_TESTS,
        f"""run = '"$HOME/go/bin/gotestsum" --junitfile "$GATEBOT_OUT" -- -count=1 ./...'\n{TESTS_MUST_HOLD}""",
        sign=r"^func Test",
        manifest=("go.mod", "module"),
        is_tests=True,
        test_data=("**/testdata/**",),
        setup=("go install gotest.tools/gotestsum@latest", GO_BUILD),
    ),
    Recipe(
        "pytest-benchmark",
        (*PYTEST_TESTS, "**/bench*.py"),
        f"""\
run = '.venv/bin/python -m pytest PLACES --benchmark-only --benchmark-json="$GATEBOT_OUT"'
format = "pytest-benchmark"
{SECONDS_MUST_IMPROVE}""",
        sign=r"\bdef test\w*\([^)]*\bbenchmark\b",
        protects="folders",
        forbidden=PYTEST_SETTINGS,
        toolchain="python",
        packages=("pytest", "pytest-benchmark"),
    ),
    Recipe(
        "go-bench",
        GO_TESTS,
        f"""\
run = 'go test -run "^$" -bench . -benchmem ./... > "$GATEBOT_OUT"'
format = "go"
{SECONDS_MUST_IMPROVE}""",
        sign=r"^func Benchmark",
        manifest=("go.mod", "module"),
        is_tests=True,
        test_data=("**/testdata/**",),
        setup=(GO_BUILD,),
    ),
    Recipe(
        "criterion",
        ("**/benches/**",),
        f"""\
run = 'cargo bench --offline > "$GATEBOT_OUT" 2>&1'
format = "criterion"
{SECONDS_MUST_IMPROVE}""",
        sign=r"\bcriterion(::|_main)",
        manifest=("Cargo.toml", "["),
        settings=("**/Cargo.toml",),
        setup=("cargo bench --no-run",),
    ),
    Recipe(
        "shell-metrics",
        ("**/*.sh",),
        f'run = "bash PLACES"\n{METRIC_IS_WATCHED}',
        sign=PRINTS_A_METRIC,
        protects="first",
    ),
    Recipe(
        "python-metrics",
        ("**/*.py",),
        f'run = "PYTHONPATH=. .venv/bin/python PLACES"\n{METRIC_IS_WATCHED}',
        sign=PRINTS_A_METRIC,
        unless=r"(^|/)tests?[/_]",
        protects="first",
        toolchain="python",
    ),
    Recipe(
        "promptfoo",
        ("**/promptfooconfig.*",),
        f"""\
# Protect the files of its tests and assertions too, and keep the prompts in files that may change.
run = '{NODE_TOOLS}/node_modules/.bin/promptfoo eval --config PLACES --no-cache --output "$GATEBOT_OUT"'
format = "promptfoo"
gateways = ["model"]
metrics.score = {{ goal = "improve", margin = 0.02 }}""",
        protects="first",
        toolchain="node",
        packages=("promptfoo",),
        calls_a_model=True,
    ),
    Recipe(
        "inspect",
        ("**/*.py",),
        """\
# Protect the task's data too. Name your own model, and your scorer in place of `match`.
run = '''
.venv/bin/inspect eval PLACES --model openai/gpt-4o-mini --no-fail-on-error --display plain --log-dir "$TMPDIR/logs" &&
  cp "$TMPDIR"/logs/*.eval "$GATEBOT_OUT"
'''
format = "inspect"
gateways = ["model"]
metrics.match = { goal = "improve", margin = 0.02 }""",
        sign=r"^from inspect_ai import[\s\S]*^@task\b",
        protects="first",
        toolchain="python",
        packages=("inspect-ai", "openai"),
        calls_a_model=True,
    ),
    Recipe(
        "deepeval",
        PYTEST_TESTS,
        """\
# Protect the test's data too. Name your own metric in place of "Answer Relevancy".
run = '''
rm -rf .deepeval
.venv/bin/deepeval test run PLACES --ignore-errors
status=$?
cp .deepeval/.latest_test_run.json "$GATEBOT_OUT" && exit $status
'''
format = "deepeval"
gateways = ["model"]
metrics."Answer Relevancy" = { goal = "improve", margin = 0.02 }""",
        sign=r"^(from|import) deepeval",
        protects="first",
        forbidden=PYTEST_SETTINGS,
        toolchain="python",
        packages=("deepeval",),
        calls_a_model=True,
    ),
)
