"""What `gatebot init` prints: the files that it wrote, and what is left for the user to do."""

from collections.abc import Iterator

from gatebot.github.api.statuses import GATE
from gatebot.init.action import PLACEHOLDER
from gatebot.init.configuration import TURN_ON
from gatebot.init.recipes import RECIPES
from gatebot.init.set_up import InitOptions, InitResult
from gatebot.init.workflow_settings import locate_workflow
from gatebot.model.config import CONFIG_FILE, Config
from gatebot.text import first_few, printable

LOCAL_LOOP = f"""\
This repository has no origin. For a local loop, with no GitHub, do this instead (see docs/loop.md):
  1. Delete gatebot's workflows from .github/workflows.
  2. In {CONFIG_FILE}, turn the recipe on or describe a suite. Commit it, and run `gatebot doctor`.
  3. On a branch, run `gatebot try BASE HEAD` after each commit, and `gatebot gate BASE HEAD` at the end."""


def render_init_result(result: InitResult, steps: list[str]) -> str:
    """Return a line for each file, and then the numbered steps."""
    lines = [f"Wrote {path}" for path in result.written]
    lines += [_describe_kept_file(result, path) for path in result.kept]
    lines += ["", "Next:"]
    lines += [f"  {number}. {step}" for number, step in enumerate(steps, 1)]
    if not result.has_origin:
        lines += ["", LOCAL_LOOP]
    return "\n".join(lines)


def _describe_kept_file(result: InitResult, path: str) -> str:
    if path == CONFIG_FILE:
        return f"Kept {path}, which exists."
    if path in result.differing:
        return f"Kept {path}, which differs. For a new one, move it aside and run `gatebot init` again."
    return f"Kept {path}, which is up to date."


def list_next_steps(options: InitOptions, result: InitResult) -> list[str]:
    """Return what the user has yet to do, in order."""
    steps = [*_list_edits(options, result), *_list_optional_steps(options, result)]
    steps.append("Add `/.github/ @LOGIN` to .github/CODEOWNERS, naming a maintainer.")
    if result.written:
        steps.append("Commit these files, and merge them from a branch outside evolve/ and auto/.")
    return [
        *steps,
        f"In Settings > Rules > Rulesets, make `{GATE}` a required check, and require review from code owners.",
        "Run `gatebot doctor`, with GITHUB_TOKEN set so that it checks those settings too.",
    ]


def _list_edits(options: InitOptions, result: InitResult) -> Iterator[str]:
    """Yield what must be filled in, in gatebot.toml and the workflows."""
    wrote_a_workflow = any(path != CONFIG_FILE for path in result.written)
    if result.settings.action == PLACEHOLDER and wrote_a_workflow:
        yield (
            f"The workflows cannot run yet. In each, replace {PLACEHOLDER} with the repository and "
            "commit that you take gatebot from. (--action does that for you.)"
        )
    scope = result.config.scope
    unlisted = [login for login in options.agents if login not in scope.authors]
    if unlisted:
        yield f"Add {first_few(unlisted)} to scope.authors in {CONFIG_FILE}."
    elif not scope.authors and scope.others == "skip":
        yield f"Put your agent's login in scope.authors in {CONFIG_FILE}."
    if result.offered and not result.config.suites:
        yield describe_offer(result.offered)
    gate_workflow = locate_workflow("gate")
    if gate_workflow in result.written:
        yield f"Put your toolchain's steps at each marked place in {gate_workflow}."


def describe_offer(offered: Config) -> str:
    """Return the step of turning on the marked lines, which would give this configuration."""
    tools = [recipe.name for recipe in RECIPES if recipe.name in offered.suites]
    subject = first_few(tools, len(RECIPES)) or "cases of your own, with a holdout and an isolated grader"
    return f"{CONFIG_FILE} has a recipe for {subject}. Fit its `#>` lines to your project, and turn them on: {TURN_ON}"


def _list_optional_steps(options: InitOptions, result: InitResult) -> Iterator[str]:
    """Yield the steps that only some flags and configurations need."""
    settings = result.settings
    if settings.secrets:
        yield f"Create the secrets, and name them in a suite's `env`: {first_few(settings.secrets)}."
    tokens = settings.snapshot_tokens + settings.holdout_tokens
    if tokens:
        yield f"Create the secrets that `token_env` names: {first_few(tokens)}."
    if settings.gateway_keys:
        yield f"Create the secrets that the gateways' `key_env` names: {first_few(settings.gateway_keys)}."
    if settings.holdout_keys:
        yield f"For the holdout, create the secret that you sealed it with: {first_few(settings.holdout_keys)}."
    confirm = (result.offered or result.config).confirm
    if confirm:
        yield (
            "For [confirm], create the secret GATEBOT_LEDGER_KEY (`openssl rand -hex 32`), and add a ruleset "
            f"that blocks force pushes to {printable(confirm.branch)} and its deletion."
        )
    if settings.hardened:
        yield "In a public repository, allow pull_request_target in the Actions policy."
    if settings.app:
        yield "Create the environment `gatebot`, with your App's GATEBOT_APP_CLIENT_ID and GATEBOT_APP_KEY."
    if "release" in options.extra_workflows:
        yield "Create the environment `release`, with the secret GATEBOT_SIGNING_KEY. See docs/releases.md."
    if "canary" in options.extra_workflows:
        canary_workflow = locate_workflow("canary")
        yield f"Commit a calibration (`gatebot calibrate`), and put your toolchain's steps in {canary_workflow}."
