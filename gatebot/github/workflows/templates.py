"""Renders the workflows that a repository needs, with only the jobs that its settings call for."""

import json
import re
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from gatebot.errors import GateError
from gatebot.text import printable

DEFAULT_RUNNER = "ubuntu-24.04"
ACTION_REFERENCE = re.compile(r"[\w.-]+(/[\w.-]+)+@[\w./+-]+", re.ASCII)
# gatebot's own secrets must never reach a step that runs candidate code.
SECRET_NAME = re.compile(r"(?!GITHUB_|GATEBOT_)[A-Z_][A-Z0-9_]*", re.ASCII | re.IGNORECASE)
PLAIN_SCALAR = re.compile(r"[a-z]+(-[\w.]+)+", re.ASCII)  # what YAML cannot take for anything but text


@dataclass(frozen=True)
class WorkflowSettings:
    """The choices that shape a repository's workflows."""

    action: str = "OWNER/gatebot@COMMIT"
    runs_on: str = DEFAULT_RUNNER
    secrets: tuple[str, ...] = ()  # names, for the steps that evaluate
    snapshot_tokens: tuple[str, ...] = ()  # names of secrets that only gatebot itself reads
    gateway_keys: tuple[str, ...] = ()
    holdout_tokens: tuple[str, ...] = ()
    holdout_keys: tuple[str, ...] = ()  # for the confirm job alone
    hardened: bool = False  # on pull_request_target
    sharded: bool = False
    confirm: bool = False
    app: bool = False  # a GitHub App posts the statuses
    branch: str = "main"  # a push to it starts a sweep

    def __post_init__(self) -> None:
        if not ACTION_REFERENCE.fullmatch(self.action):
            raise GateError("usage", f"{printable(self.action)} is not of the form OWNER/REPO@REF.")
        for name in self.secrets:
            if not SECRET_NAME.fullmatch(name):
                raise GateError(
                    "usage",
                    f"{printable(name)} cannot be the name of a secret for a suite.",
                    "Use letters, digits and underscores, and start with neither GITHUB_ nor GATEBOT_.",
                )
        if self.app and not self.hardened:
            raise GateError("usage", "An App needs the hardened workflow: a pull request could read its key.")


def name_workflow_file(name: str) -> str:
    """Return a workflow's name in .github/workflows. The approval workflow finds the gate's runs by it."""
    return "gatebot.yml" if name == "gate" else f"gatebot-{name}.yml"


def render_workflow(name: str, settings: WorkflowSettings) -> str:
    """Return the YAML of the workflow with this name, such as "gate"."""
    environment = Environment(
        loader=PackageLoader("gatebot.github", "workflows"),
        variable_start_string="<<",  # double braces are GitHub's
        variable_end_string=">>",
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    environment.filters["scalar"] = _format_scalar
    return environment.get_template(f"{name}.yml.j2").render(vars(settings))


def _format_scalar(text: str) -> str:
    """Return text as a YAML scalar, in quotes unless it is plainly a string."""
    if text == "main" or PLAIN_SCALAR.fullmatch(text):
        return text
    return json.dumps(text)
