"""The workflows that a configuration needs, and doctor's check that a tree has them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gatebot.github.workflows.templates import SECRET, Settings, file_name, render
from gatebot.model.base import Reason
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.onboarding.action import PLACEHOLDER
from gatebot.onboarding.findings import Finding, Remark
from gatebot.onboarding.tree import Tree
from gatebot.text import first_few, printable

WORKFLOWS = ".github/workflows"
# Each workflow that init always writes: the action's step that marks it, its trigger, and what its absence means.
USUAL = {
    "gate": ("report", "pull_request", "nothing gates pull requests"),
    "approval": ("approval", "issue_comment", "an approval by comment does not re-run the gate"),
    "freshness": ("freshness", "schedule", "a stale pass can still merge"),
}
UNFILLED = (PLACEHOLDER.partition("@")[0], Settings().action)  # init's, and the manual's


def fitted(settings: Settings, config: Config) -> Settings:
    sharded = any(suite.shards > 1 for suite in config.suites.values())
    holdouts = [suite.holdout for suite in config.suites.values() if suite.holdout and config.confirm]
    snapshot_tokens = _secrets(replica.token_env for replica in config.replicas.values())
    holdout_tokens = _secrets(holdout.token_env for holdout in holdouts)
    return replace(
        settings,
        secrets=tuple(name for name in settings.secrets if name not in snapshot_tokens + holdout_tokens),
        snapshot_tokens=snapshot_tokens,
        holdout_tokens=holdout_tokens,
        sharded=sharded,
        confirm=config.confirm is not None,
    )


def _secrets(names: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in names if name and SECRET.fullmatch(name)))


def path_of(name: str) -> str:
    return f"{WORKFLOWS}/{file_name(name)}"


def check_workflows(tree: Tree, config: Config) -> Iterator[Finding]:
    """They are searched, not parsed: actionlint is the tool for their syntax."""
    files = (path for path in tree.modes if re.fullmatch(rf"\{WORKFLOWS}/[^/]+\.ya?ml", path))
    texts = {path: re.sub(r"(?m)(^|[ \t])#.*", "", tree.text(path)) for path in files}
    needed = {
        "gate": True,
        "approval": "comment" in config.protect.approvals,
        "freshness": bool(config.suites or config.artifacts),
    }
    for name, (step, trigger, harm) in USUAL.items():
        marked = re.compile(rf"\bstep: *[\"']?{step}\b")
        found = [path for path, text in texts.items() if marked.search(text) and trigger in text]
        if needed[name] and not found:
            yield Reason(
                code="missing-workflow",
                message=f"There is no {name} workflow, so {harm}.",
                advice=f"Run `gatebot init`, which writes {path_of(name)} if that name is free.",
            )
        for path in found if name == "gate" else ():
            yield from _check_gate(printable(path), texts[path], config)
    if unfilled := [path for path, text in texts.items() if any(mark in text for mark in UNFILLED)]:
        yield Reason(
            code="placeholder-action",
            message=f"A placeholder stands for gatebot's action in {first_few(unfilled)}.",
            advice="In each `uses`, put the repository and the full commit id that you take gatebot from.",
        )


def _check_gate(name: str, text: str, config: Config) -> Iterator[Finding]:
    jobs = _jobs(text)
    needed = fitted(Settings(), config)
    if missing := [job for job in _jobs(render("gate", needed)) if job not in jobs]:
        yield Reason(
            code="invalid-workflow",
            message=f"{name} lacks jobs that {CONFIG_FILE} needs: {first_few(missing, 10)}.",
            advice="Move it aside, run `gatebot init`, and copy your own steps into the new one.",
        )
    if not re.search(r"""(?m)^ +if: *["']?(\$\{\{ *)?always\(\)[ }"']*$""", _job(text, "gatebot")):
        yield Reason(
            code="invalid-workflow",
            message=f"In {name}, the gatebot job lacks `if: always()`. GitHub counts a skipped check as passed.",
            advice="Put that line back.",
        )
    passed = [*config.sandbox.setup_env, *(v for s in config.suites.values() for v in s.env)]
    variables = dict.fromkeys([*passed, *needed.snapshot_tokens, *needed.holdout_tokens])
    if unset := [variable for variable in variables if not re.search(rf"\b{variable}\b", text)]:
        yield Remark(
            f"{name} does not set {first_few(unset)}. Set each on the `run` step, unless the runner has it."
        )


def _jobs(text: str) -> list[str]:
    body = text.partition("\njobs:")[2]
    indent = re.match(r"\s*\n( +)", body)
    return re.findall(rf"(?m)^{indent[1]}[\"']?([\w-]+)[\"']?:", body) if indent else []


def _job(text: str, name: str) -> str:
    found = re.search(rf"(?m)^( +)[\"']?{name}[\"']?:.*\n(?:\1 .*\n|\s*\n)*", text.partition("\njobs:")[2])
    return found[0] if found else ""
