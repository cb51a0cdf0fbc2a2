import contextlib
import inspect
import itertools
import json
import os

import pytest
from click.testing import CliRunner
from hypothesis import settings

from tests.support.needs import shared
from tests.support.repository import Repo

pytest_plugins = ["tests.support.releases"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Tests that reach `shared` through other code, where `calls_shared` cannot see it.
SHARED_DATA_TESTS = ("tests/benchmarks/test_error_rates.py::test_the_simulation_is_reproducible",)


def pytest_configure(config):
    config.addinivalue_line("markers", "shared_data: reads other projects' files from ../shared/data")


@pytest.hookimpl(tryfirst=True)  # before -m selects by marker
def pytest_collection_modifyitems(items):
    for item in items:
        if calls_shared(item.function) or item.nodeid.startswith(SHARED_DATA_TESTS):
            item.add_marker("shared_data")


def calls_shared(test):
    """Return whether the test's own body names `needs.shared`."""
    function = inspect.unwrap(test)
    return "shared" in function.__code__.co_names and function.__globals__.get("shared") is shared


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path_factory):
    """No test depends on its user's git settings or cache, or on being run by GitHub Actions."""
    for name in list(os.environ):
        if name.startswith(("GH_", "GITHUB_", "RUNNER_", "GATEBOT_")) or name in ("NO_COLOR", "FORCE_COLOR"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


class Ran:
    def __init__(self, result):
        self.code, self.stdout, self.stderr = result.exit_code, result.stdout, result.stderr
        self.text = self.stdout + self.stderr

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def codes(self):
        return [reason["code"] for reason in self.json["reasons"]]

    @property
    def message(self):
        return self.json["reasons"][0]["message"]

    def __repr__(self):
        return f"exit {self.code}\n{self.text}"


@pytest.fixture
def gatebot(tmp_path):
    """Run the command line in this process: gatebot("protect", "main", "topic", cwd=repo.path)."""
    from gatebot.cli.main import main

    def run(*arguments, cwd=tmp_path, env=None):
        with contextlib.chdir(cwd):
            result = CliRunner().invoke(main, [str(a) for a in arguments], env=env, catch_exceptions=False)
        ran = Ran(result)
        assert "internal-error" not in ran.text, ran
        return ran

    return run


@pytest.fixture
def gate(repo, gatebot, tmp_path):
    """Commit a candidate's system.py (or several files) on a new branch, and gate it against main."""
    numbers = itertools.count(1)

    def run(candidate, *flags, message="change", env=None):
        branch = f"evolve/{next(numbers)}"
        repo.commit(branch, candidate if isinstance(candidate, dict) else {"system.py": candidate}, message)
        out = tmp_path / "runs" / branch
        ran = gatebot("gate", "main", branch, "--out", out, "--json", *flags, cwd=repo.path, env=env)
        ran.folder = out
        return ran

    return run
