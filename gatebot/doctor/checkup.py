"""Runs doctor's checks, in the order in which they are shown."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from gatebot.arm.exposure import find_sandbox_error
from gatebot.doctor.exam_checks import check_cases, check_patterns
from gatebot.doctor.github_checks import check_github_settings
from gatebot.doctor.observations import Checkup, Observation, Remark
from gatebot.doctor.scoring_checks import check_scoring
from gatebot.doctor.workflow_checks import check_workflows, has_gatebot_workflow
from gatebot.errors import GateError
from gatebot.init.tree import FileTree
from gatebot.model.base import Reason
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.protect.policy import Policy, load_policy
from gatebot.text import first_few

KEY_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN)($|_)", re.IGNORECASE)
LOCAL_ONLY = Remark(
    "None is gatebot's, so no pull request is gated, and GitHub's settings were not checked. "
    "That suits a local loop. For pull requests, run `gatebot init`."
)


def require_policy(tree: FileTree) -> Policy:
    """Return the tree's policy. Raise if it does not load, since every check needs it."""
    policy = load_policy(tree.repository, tree.commit)
    if policy is None:
        where = "commit" if tree.commit else "work tree"
        raise GateError("no-policy", f"The {where} has no {CONFIG_FILE}.", "Run `gatebot init`.")
    policy.compile_schemas()  # raises if one does not load
    return policy


def run_checks(tree: FileTree, policy: Policy, env: Mapping[str, str]) -> Checkup:
    """Run every check."""
    config = policy.config
    exam_checks: Checkup = {
        "patterns": list(check_patterns(tree, policy)),
        "cases": list(check_cases(tree, policy)),
        "scoring": list(check_scoring(tree, policy)),
        "sandbox": [*_check_sandbox(config, tree.repository.root), *_suggest_gateways(config)],
    }
    if not has_gatebot_workflow(tree):
        return {**exam_checks, "workflows": [LOCAL_ONLY]}
    return {
        "scope": list(_check_scope(config)),
        **exam_checks,
        "workflows": list(check_workflows(tree, config)),
        **check_github_settings(tree, config, env),
    }


def collect_reasons(checkup: Checkup) -> list[Reason]:
    """Return the reasons of all the checks that failed."""
    return [each for observations in checkup.values() for each in observations if isinstance(each, Reason)]


def _check_scope(config: Config) -> Iterator[Observation]:
    if not config.scope.authors and config.scope.others == "skip":
        yield Reason(
            code="open-scope",
            message='scope.authors is empty and scope.others is "skip", so an agent can avoid the gate by its '
            "choice of branch name.",
            advice='List the agent\'s login in scope.authors, or set scope.others to "protect" or "hold".',
        )


def _check_sandbox(config: Config, root: Path) -> Iterator[Observation]:
    problem = _find_sandbox_problem(config, root)
    if problem is None:
        return
    if config.suites:
        yield Reason.of(problem).replace(status="blocked")
    else:
        yield Remark(f"{problem.message} A suite will need one.")


def _find_sandbox_problem(config: Config, root: Path) -> GateError | None:
    if config.sandbox.mode == "off":
        return GateError(
            "no-sandbox",
            'sandbox.mode is "off", so a candidate can read the answers and forge its results.',
            "Remove that setting.",
        )
    return find_sandbox_error(root)


def _suggest_gateways(config: Config) -> Iterator[Observation]:
    for name, suite in config.suites.items():
        keys = [variable for variable in suite.env if KEY_NAME.search(variable)]
        if suite.network and keys:
            yield Remark(
                f"suites.{name} gives a candidate {first_few(keys)} and the whole network. If that is to call a "
                "model, use a gateway, which keeps the key outside and the sandbox offline. See docs/llm.md."
            )
