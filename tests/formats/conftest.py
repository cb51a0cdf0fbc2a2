import io
import json

import pytest

from gatebot.errors import GateError
from gatebot.formats import read_pass
from tests.support.needs import DATA


@pytest.fixture(scope="session")
def sample():
    """Return the file of tests/data/formats that has a format and fits a pattern."""
    return lambda format, pattern="*": min((DATA / "formats" / format).glob(pattern))


@pytest.fixture(scope="session")
def read():
    """A pass by case id, from bytes, text or a value to write as JSON."""

    def run(format, content):
        text = content if isinstance(content, bytes | str) else json.dumps(content)
        rows = read_pass(format, io.BytesIO(text.encode() if isinstance(text, str) else text), "out")
        return {row.id: row for row in rows}

    return run


@pytest.fixture(scope="session")
def refusal(read):
    def run(format, content):
        with pytest.raises(GateError) as raised:
            read(format, content)
        return f"{raised.value.code}: {raised.value.message}"

    return run
