import pytest

ACTION = "acme/gatebot@" + "1f" * 20


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def write(repo):
    """Put files in the work tree, and commit nothing."""

    def run(files):
        for path, text in files.items():
            (repo.path / path).parent.mkdir(parents=True, exist_ok=True)
            (repo.path / path).write_bytes(text.encode())

    return run


@pytest.fixture
def init(repo, gatebot):
    return lambda *flags: gatebot("init", "--action", ACTION, *flags, cwd=repo.path)
