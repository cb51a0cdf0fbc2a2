import pytest

from examples.mock_model import MockModel
from gatebot.gateway import provider
from tests.support.gateways import KEY


@pytest.fixture
def model(monkeypatch):
    """The mock model, with its key set and no waiting between retries."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(provider, "PAUSES", (0,) * len(provider.PAUSES))
    with MockModel(seed=1) as mock:
        yield mock
