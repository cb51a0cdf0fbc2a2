import pytest

from tests.support.steps import Loop


@pytest.fixture
def loop(repo, gatebot):
    return Loop(repo, gatebot)
