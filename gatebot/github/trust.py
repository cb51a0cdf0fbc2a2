"""An author can open a pull request against a branch of their own, whose configuration they wrote."""

from gatebot.errors import GateError
from gatebot.github.api.client import Client
from gatebot.github.api.rulesets import read_rules
from gatebot.github.api.statuses import GATE
from gatebot.model.config import Config
from gatebot.model.values import Command
from gatebot.text import printable


def exports_cases(config: Config) -> bool:
    """Such a command runs outside the sandbox, with the job's environment."""
    return any(isinstance(suite.cases, Command) for suite in config.suites.values())


def is_trusted(client: Client, branch: str) -> bool:
    """Being protected is not enough: so is the ledger's branch, to which an agent can push."""
    return branch == client.get("")["default_branch"] or GATE in read_rules(client.get, branch).checks


def require_trusted(client: Client, branch: str, consequence: str) -> None:
    if not is_trusted(client, branch):
        raise GateError(
            "untrusted-base",
            f"The branch {printable(branch)} does not require the {GATE} check, so {consequence}.",
            "Require it there, or change the pull request's base.",
        )
