"""Which workflows a repository gets, where they go, and what its configuration needs from them."""

import re
from collections.abc import Iterable
from dataclasses import replace

from gatebot.github.workflows.templates import SECRET_NAME, WorkflowSettings, name_workflow_file
from gatebot.model.config import Config

WORKFLOWS_FOLDER = ".github/workflows"
USUAL_WORKFLOWS = ("gate", "approval", "freshness")  # `init` writes these whatever its flags
# A holdout's key is gatebot's own, and is named so. It goes to the confirm job, where its other secrets must not.
HOLDOUT_KEY_NAME = re.compile(r"(?!GITHUB_|GATEBOT_(LEDGER|SIGNING|APP)_)[A-Z_]\w*", re.ASCII | re.IGNORECASE)


def locate_workflow(name: str) -> str:
    """Return the path that `init` writes a workflow to, from the repository's root."""
    return f"{WORKFLOWS_FOLDER}/{name_workflow_file(name)}"


def fit_settings(settings: WorkflowSettings, config: Config) -> WorkflowSettings:
    """Return `settings` with the jobs and the tokens that the configuration needs."""
    suites = config.suites.values()
    holdouts = [suite.holdout for suite in suites if suite.holdout and config.confirm]
    snapshot_tokens = _select_secret_names(replica.token_env for replica in config.replicas.values())
    holdout_tokens = _select_secret_names(holdout.token_env for holdout in holdouts)
    gateway_keys = _select_secret_names(gateway.key_env for gateway in config.gateways.values())
    holdout_keys = _select_secret_names((holdout.key_env for holdout in holdouts), HOLDOUT_KEY_NAME)
    tokens = snapshot_tokens + holdout_tokens + holdout_keys + gateway_keys
    return replace(
        settings,
        secrets=tuple(name for name in settings.secrets if name not in tokens),
        snapshot_tokens=snapshot_tokens,
        gateway_keys=gateway_keys,
        holdout_tokens=holdout_tokens,
        holdout_keys=holdout_keys,
        sharded=any(suite.shards > 1 for suite in suites),
        confirm=config.confirm is not None,
    )


def _select_secret_names(
    names: Iterable[str | None], allowed: re.Pattern[str] = SECRET_NAME
) -> tuple[str, ...]:
    """Return the names that a secret may have, each once."""
    return tuple(dict.fromkeys(name for name in names if name and allowed.fullmatch(name)))
