"""`gatebot doctor`: the checks of a set-up, in the order in which they are shown."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from gatebot.arm.exposure import sandbox_problem
from gatebot.errors import GateError
from gatebot.model.base import Reason
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.onboarding import branches, exam
from gatebot.onboarding.findings import Finding, Remark, Unchecked
from gatebot.onboarding.forge import Forge, locate
from gatebot.onboarding.tree import Tree
from gatebot.onboarding.workflows import check_workflows
from gatebot.protect.policy import load_policy

Checkup = dict[str, list[Finding]]  # by the check's name; no findings is a pass


def examine(tree: Tree, env: Mapping[str, str]) -> Checkup:
    policy = load_policy(tree.repository, tree.commit)
    if policy is None:
        where = "commit" if tree.commit else "work tree"
        raise GateError("no-policy", f"The {where} has no {CONFIG_FILE}.", "Run `gatebot init`.")
    policy.schemas()
    config = policy.config
    return {
        "scope": list(_check_scope(config)),
        "patterns": list(exam.check_patterns(tree, policy)),
        "cases": list(exam.check_cases(tree, policy)),
        "scoring": list(exam.check_scoring(tree, policy)),
        "sandbox": list(_check_sandbox(config, tree.repository.root)),
        "workflows": list(check_workflows(tree, config)),
        **_on_github(tree, config, env),
    }


def _check_scope(config: Config) -> Iterator[Finding]:
    if not config.scope.authors and config.scope.others == "skip":
        yield Reason(
            code="open-scope",
            message='scope.authors is empty and scope.others is "skip", so an agent can avoid the gate by its '
            "choice of branch name.",
            advice='List the agent\'s login in scope.authors, or set scope.others to "protect" or "hold".',
        )


def _check_sandbox(config: Config, root: Path) -> Iterator[Finding]:
    if config.sandbox.mode == "off":
        problem = GateError(
            "no-sandbox",
            'sandbox.mode is "off", so a candidate can read the answers and forge its results.',
            "Remove that setting.",
        )
    elif (found := sandbox_problem(root)) is None:
        return
    else:
        problem = found
    if config.suites:
        yield Reason.of(problem).replace(status="blocked")
    else:
        yield Remark(f"{problem.message} A suite will need one.")


def _on_github(tree: Tree, config: Config, env: Mapping[str, str]) -> Checkup:
    checks: dict[str, Callable[[], Iterable[Finding]]] = {
        "required check": lambda: branches.check_required(forge.default_branch, rules(forge.default_branch)),
        "code owners": lambda: branches.check_owners(tree, forge.default_branch, rules(forge.default_branch)),
    }
    if confirm := config.confirm:
        checks["ledger"] = lambda: branches.check_ledger(confirm.branch, rules(confirm.branch))

    token = (env.get("GITHUB_TOKEN") or env.get("GH_TOKEN") or "").strip()
    remote = tree.repository.git("remote", "get-url", "origin", check=False).stdout.decode(errors="replace")
    address = locate(env, remote) if token else Unchecked("it needs GITHUB_TOKEN or GH_TOKEN")
    if isinstance(address, Unchecked):
        return {name: [address] for name in checks}
    forge = Forge(address, token)
    rules = cache(forge.rules)
    try:
        return {name: list(check()) for name, check in checks.items()}
    except GateError as error:  # what was found without GitHub is still worth showing
        unchecked: Checkup = {name: [Unchecked("GitHub could not be read")] for name in checks}
        unchecked["required check"].append(Reason.of(error))
        return unchecked
