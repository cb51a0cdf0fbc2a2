"""Checks that a tree has the workflows that its configuration needs."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from gatebot.doctor.observations import Observation, Remark
from gatebot.doctor.workflow_file import WorkflowFile, parse_workflow
from gatebot.errors import FileError
from gatebot.github.workflows.templates import WorkflowSettings, render_workflow
from gatebot.init.action import PLACEHOLDER_REPOSITORY
from gatebot.init.tree import FileTree
from gatebot.init.workflow_settings import WORKFLOWS_FOLDER, fit_settings, locate_workflow
from gatebot.model.base import Reason
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.text import first_few, printable

PLACEHOLDERS = (PLACEHOLDER_REPOSITORY, WorkflowSettings().action)  # init's, and the manual's
ALWAYS = re.compile(r"always\(\)|\$\{\{\s*always\(\)\s*\}\}")


class WorkflowRole(NamedTuple):
    """One of gatebot's workflows. It is recognised by its content, so its file can have any name."""

    name: str
    action_step: str
    triggers: set[str]  # any one will do
    without_it: str

    def is_filled_by(self, workflow: WorkflowFile) -> bool:
        has_trigger = not self.triggers.isdisjoint(workflow.list_triggers())
        return has_trigger and workflow.runs_action_step(self.action_step)


GATE_ROLE = WorkflowRole(
    "gate", "report", {"pull_request", "pull_request_target"}, "nothing gates pull requests"
)
APPROVAL_ROLE = WorkflowRole(
    "approval", "approval", {"issue_comment"}, "an approval by comment does not re-run the gate"
)
FRESHNESS_ROLE = WorkflowRole("freshness", "freshness", {"schedule"}, "a stale pass can still merge")


def has_gatebot_workflow(tree: FileTree) -> bool:
    """Return whether any of gatebot's workflows is there, under its usual name or another."""
    workflows, unreadable = read_workflows(tree)
    for role in (GATE_ROLE, APPROVAL_ROLE, FRESHNESS_ROLE):
        if locate_workflow(role.name) in {*workflows, *unreadable}:
            return True
        if any(workflow.runs_action_step(role.action_step) for workflow in workflows.values()):
            return True
    return False


def check_workflows(tree: FileTree, config: Config) -> Iterator[Observation]:
    """Yield a reason for each needed workflow that is missing, unreadable or incomplete."""
    workflows, unreadable = read_workflows(tree)
    for role in _list_needed_roles(config):
        paths = [path for path, workflow in workflows.items() if role.is_filled_by(workflow)]
        usual_path = locate_workflow(role.name)
        if usual_path in unreadable:
            yield Reason.of(unreadable.pop(usual_path)).replace(status="blocked")
        elif not paths:
            yield Reason(
                code="missing-workflow",
                message=f"There is no {role.name} workflow, so {role.without_it}.",
                advice=f"Run `gatebot init`, which writes {usual_path} if that name is free.",
            )
        if role is GATE_ROLE:
            for path in paths:
                yield from _check_gate_workflow(printable(path), workflows[path], config)
    for error in unreadable.values():  # these may have nothing to do with gatebot
        yield Remark(f"{error.message} It was not checked.")
    yield from _check_placeholders(workflows)


def read_workflows(tree: FileTree) -> tuple[dict[str, WorkflowFile], dict[str, FileError]]:
    """Return the workflows that parse and the errors of those that do not, both by path."""
    workflows = {}
    unreadable = {}
    for path in tree.list_beneath(WORKFLOWS_FOLDER):
        if posixpath.dirname(path) == WORKFLOWS_FOLDER and path.endswith((".yml", ".yaml")):
            try:
                workflows[path] = parse_workflow(tree.read_text(path), path)
            except FileError as error:
                unreadable[path] = error
    return workflows, unreadable


def _list_needed_roles(config: Config) -> Iterator[WorkflowRole]:
    yield GATE_ROLE
    if "comment" in config.protect.approvals:
        yield APPROVAL_ROLE
    if config.suites or config.artifacts:
        yield FRESHNESS_ROLE


def _check_gate_workflow(name: str, workflow: WorkflowFile, config: Config) -> Iterator[Observation]:
    settings = fit_settings(WorkflowSettings(), config)
    expected = parse_workflow(render_workflow("gate", settings), locate_workflow("gate"))
    missing_jobs = [job for job in expected.jobs if job not in workflow.jobs]
    if missing_jobs:
        yield Reason(
            code="invalid-workflow",
            message=f"{name} lacks jobs that {CONFIG_FILE} needs: {first_few(missing_jobs, 10)}.",
            advice="Move it aside, run `gatebot init`, and copy your own steps into the new one.",
        )
    condition = workflow.jobs.get("gatebot", {}).get("if")
    if not (isinstance(condition, str) and ALWAYS.fullmatch(condition.strip())):
        yield Reason(
            code="invalid-workflow",
            message=f"In {name}, the gatebot job lacks `if: always()`. GitHub counts a skipped check as passed.",
            advice="Put that line back.",
        )
    # A script can set a variable as well as `env` can, so any mention counts.
    unset = [variable for variable in _list_variables(config, settings) if not workflow.mentions(variable)]
    if unset:
        yield Remark(
            f"{name} does not set {first_few(unset)}. Set each on the `run` step, unless the runner has it."
        )
    yield from _check_holdout_keys(name, workflow, settings.holdout_keys)


def _check_holdout_keys(name: str, workflow: WorkflowFile, keys: tuple[str, ...]) -> Iterator[Observation]:
    """Check that the confirm job, and no other, gets the key of each sealed holdout."""
    confirm, rest = workflow.split_off("confirm")
    for key in keys:
        if rest.mentions(key):
            yield Reason(
                code="invalid-workflow",
                message=f"{name} has {key}, the holdout's key, outside the confirm job.",
                advice="Give that job steps of its own, and set the key on its `run` step alone.",
            )
        elif not confirm.mentions(key):
            yield Remark(f"{name} does not set {key}. Set it on the `run` step of the confirm job alone.")


def _list_variables(config: Config, settings: WorkflowSettings) -> list[str]:
    """Return the environment variables that the configuration expects the gate's workflow to set."""
    variables = list(config.sandbox.setup_env)
    for suite in config.suites.values():
        variables += suite.env
    variables += settings.snapshot_tokens + settings.gateway_keys + settings.holdout_tokens
    return list(dict.fromkeys(variables))


def _check_placeholders(workflows: dict[str, WorkflowFile]) -> Iterator[Observation]:
    unfilled = [path for path, workflow in workflows.items() if _uses_placeholder(workflow)]
    if unfilled:
        yield Reason(
            code="placeholder-action",
            message=f"A placeholder stands for gatebot's action in {first_few(unfilled)}.",
            advice="In each `uses`, put the repository and the full commit id that you take gatebot from. "
            "A local loop needs no workflows: delete them.",
        )


def _uses_placeholder(workflow: WorkflowFile) -> bool:
    return any(action.startswith(PLACEHOLDERS) for action in workflow.list_actions())
