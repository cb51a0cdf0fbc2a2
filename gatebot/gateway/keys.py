"""Finding a gateway's key: in the action's `gateway-keys` input, or else in the environment."""

import contextlib
import os
from collections.abc import Iterator

from gatebot.errors import GateError
from gatebot.model.gateway import Gateway

# By `key_env`. They are not put in os.environ, which git and other children would inherit.
_given_keys: dict[str, str] = {}


@contextlib.contextmanager
def use_given_keys(lines: str) -> Iterator[None]:
    """Prefer the keys in these NAME=KEY lines to the environment's."""
    _given_keys.update(_parse_line(line) for line in lines.splitlines() if line.strip())
    try:
        yield
    finally:
        _given_keys.clear()


def read_provider_key(name: str, settings: Gateway) -> str:
    """Return a gateway's key, or "" if it takes none."""
    variable = settings.key_env
    if not variable:
        return ""
    if _given_keys.get(variable) == "":
        raise GateError(
            "unset-variable",
            f"{variable} is empty in the action's gateway-keys.",
            "Create that secret. A fork's run gets none, and Dependabot's gets only Dependabot's own.",
        )
    found = _given_keys.get(variable) or os.environ.get(variable)
    if not found:
        raise GateError(
            "unset-variable",
            f"gateways.{name}.key_env names the variable {variable}, which has no value.",
            "Set it to the provider's key where gatebot runs. In a workflow, give it in the action's gateway-keys.",
        )
    key = found.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise GateError(
            "invalid-key",
            f"{variable} is blank, or has a character that no API key has.",
            "Set it to the key alone, on one line.",
        )
    return key


def _parse_line(line: str) -> tuple[str, str]:
    variable, equals, key = line.partition("=")
    if not equals:
        raise GateError(
            "invalid-workflow",
            "A line of the action's gateway-keys is not of the form NAME=KEY.",
            "Put the gateway's `key_env` and = before each secret. A secret must be one line.",
        )
    return variable.strip(), key.strip()
