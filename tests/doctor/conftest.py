import pytest

from gatebot.doctor import checkup
from tests.init import conftest as init_fixtures

init = init_fixtures.init
offline = init_fixtures.offline
write = init_fixtures.write


@pytest.fixture
def doctor(repo, gatebot, init, write, monkeypatch):
    """Doctor on a fresh set-up with these files added, on a machine that has a sandbox."""
    monkeypatch.setattr(checkup, "find_sandbox_error", lambda folder: None)
    assert init("--agent", "agent").code == 0

    def run(files=None, *flags, env=None):
        write(files or {})
        ran = gatebot("doctor", "--json", *flags, cwd=repo.path, env=env)
        ran.checks = {check["name"]: check for check in ran.json.get("checks", [])}
        return ran

    return run
