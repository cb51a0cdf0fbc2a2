"""Checks that GitHub lets gatebot's workflows run."""

import posixpath
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gatebot.doctor.observations import Observation, Unchecked
from gatebot.doctor.workflow_checks import APPROVAL_ROLE, FRESHNESS_ROLE, GATE_ROLE, read_workflows
from gatebot.github.api.actions_policies import RESTRICTED_EVENT
from gatebot.init.tree import FileTree
from gatebot.model.base import Reason
from gatebot.text import printable

if TYPE_CHECKING:
    from gatebot.github.api.settings import SettingsReader


def check_workflows_can_run(tree: FileTree, reader: "SettingsReader") -> Iterator[Observation]:
    """Yield a reason for each workflow that is disabled, or whose trigger an Actions policy blocks."""
    workflows, _ = read_workflows(tree)
    for path, workflow in workflows.items():
        roles = [role for role in (GATE_ROLE, APPROVAL_ROLE, FRESHNESS_ROLE) if role.is_filled_by(workflow)]
        if roles and reader.is_workflow_disabled(posixpath.basename(path)):
            yield Reason(
                code="workflow-disabled",
                message=f"{printable(path)} is disabled, so {roles[0].without_it}.",
                advice="Enable it on the Actions tab. In a public repository, GitHub disables a workflow that has "
                "a schedule after 60 days without activity.",
            )
        if GATE_ROLE in roles and RESTRICTED_EVENT in workflow.list_triggers():
            yield from _check_trigger(path, reader)


def _check_trigger(path: str, reader: "SettingsReader") -> Iterator[Observation]:
    is_allowed = reader.allows_restricted_event(path)
    if is_allowed is None:
        yield Unchecked(f"only an administrator's token can read whether a policy allows {RESTRICTED_EVENT}")
    elif not is_allowed:
        yield Reason(
            code="trigger-blocked",
            message=f"GitHub does not let {RESTRICTED_EVENT} start {printable(path)}, so the gate never runs.",
            advice=f"In Settings > Actions > Policies, allow {RESTRICTED_EVENT} and merge_group for that workflow.",
        )
