"""The verdict says when the arms' dependencies differ in a tool that does the measuring."""

import pytest

from gatebot.plan.dependency_files import DEPENDENCY_FILE, read_versions
from tests.support.project import PYTHON, commit_base, system


@pytest.mark.parametrize(
    ("path", "text", "tool", "version"),
    [
        (
            "requirements-dev.txt",
            "\ufeffInspect_AI[x] == 0.3 ; os_name == 'posix'\r\n",
            "inspect-ai",
            "==0.3",
        ),
        ("requirements/test.txt", "# pytest==1\npytest==8.1 \\\n  --hash=sha256:00\n", "pytest", "==8.1"),
        ("requirements.txt", "pytest  # any\n", "pytest", "any"),
        (
            "requirements.txt",
            "pytest @ git+https://example.invalid/p\n",
            "pytest",
            "git+https://example.invalid/p",
        ),
        ("pyproject.toml", '[dependency-groups]\ntest = ["pytest>=8,<9"]\n', "pytest", ">=8,<9"),
        ("pyproject.toml", '[tool.poetry.dev-dependencies]\npytest = "^8"\n', "pytest", "^8"),
        ("uv.lock", '[[package]]\nname = "pytest"\nversion = "8.1"\n', "pytest", "8.1"),
        ("setup.py", "setup(tests_require=['pytest<9'])", "pytest", "<9"),
        ("tox.ini", "[testenv]\ndeps = pytest>=7\n", "pytest", ">=7"),
        ("web/package.json", '{"scripts": {"jest": "x"}, "devDependencies": {"jest": "^29"}}', "jest", "^29"),
        ("package-lock.json", '{"packages": {"node_modules/jest": {"version": "29.7.0"}}}', "jest", "29.7.0"),
        ("yarn.lock", 'jest@^29:\n  version "29.7.0"\n', "jest", "29.7.0"),
        ("pnpm-lock.yaml", "packages:\n  promptfoo@0.9.1:\n", "promptfoo", "0.9.1"),
        ("go.mod", "require (\n\tgotest.tools/gotestsum v1.2\n)\n", "gotest.tools/gotestsum", "v1.2"),
        ("Cargo.toml", '[dev-dependencies]\ncriterion = { version = "0.5" }\n', "criterion", "0.5"),
        ("pom.xml", "<artifactId>jmh-core</artifactId>\n<version>1.37</version>", "jmh-core", "1.37"),
        ("build.gradle", "implementation 'org.openjdk.jmh:jmh-core:1.37'", "jmh-core", "1.37"),
    ],
)
def test_a_file_gives_its_versions(path, text, tool, version):
    assert DEPENDENCY_FILE.fullmatch(path)
    assert read_versions(path, text.encode())[tool] == {version}


def test_a_file_that_does_not_parse_names_nothing():
    assert read_versions("package.json", b"[" * 100_000) == read_versions("uv.lock", b"\xff=") == {}


def test_the_verdict_names_the_suites_tool_and_no_other(repo, gate):
    files = {"requirements.txt": "pytest==8.0\ninspect-ai==0.3\nrequests==2\n"}
    commit_base(repo, files=files, run=f"{PYTHON} -S harness.py inspect")
    others = gate({"system.py": system("0.9"), "requirements.txt": "pytest==9\ninspect_ai == 0.3\n"})
    assert others.json["coverage"]["tool_changes"] == []

    ran = gate({"system.py": system("0.9"), "requirements.txt": "inspect-ai==0.4\n"})
    change = {"tool": "inspect-ai", "file": "requirements.txt", "base": "0.3", "candidate": "0.4"}
    assert (ran.code, ran.json["coverage"]["tool_changes"]) == (0, [change])
    assert "the arms differ in inspect" in (ran.folder / "comment.md").read_text()
