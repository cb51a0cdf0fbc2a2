"""Reads a repository's settings from a user's own machine, where there is no job and nobody wants to wait."""

from typing import Any

import github

from gatebot.errors import GateError
from gatebot.github.api.actions_policies import allows_restricted_event
from gatebot.github.api.client import get_json
from gatebot.github.api.retries import TRANSPORT_ERRORS
from gatebot.github.api.rulesets import BranchRules, read_rules
from gatebot.github.api.workflow_runs import is_workflow_disabled


class SettingsReader:
    """Reads the settings of the repository OWNER/REPO. Each request is tried once."""

    def __init__(self, api_url: str, repository: str, token: str) -> None:
        auth = github.Auth.Token(token)
        api = github.Github(base_url=api_url, auth=auth, retry=None, seconds_between_requests=None)
        self._requester = api.requester
        self._repository = repository

    def read_default_branch(self) -> str:
        """Return the name of the default branch."""
        return str(self._get("")["default_branch"])

    def read_branch_rules(self, branch: str) -> BranchRules:
        """Return what is asked of a branch."""
        return read_rules(self._get, branch)

    def is_workflow_disabled(self, file_name: str) -> bool:
        """Return whether GitHub says that the workflow in this file is disabled."""
        return is_workflow_disabled(self._get, file_name)

    def allows_restricted_event(self, workflow_path: str) -> bool | None:
        """Return whether pull_request_target can start a workflow, or None if this token may not read that."""
        return allows_restricted_event(self._get, workflow_path)

    def _get(self, path: str, *absent: int) -> Any:
        try:
            return get_json(self._requester, self._repository, path, *absent)
        except github.GithubException as error:
            cause = f"GitHub answered {error.status}"
        except TRANSPORT_ERRORS as error:
            cause = f"no usable answer ({type(error).__name__})"  # its text may quote the token's header
        raise GateError(
            "github-failed",
            f"Cannot read the settings of {self._repository}: {cause}.",
            "Check the token and GITHUB_API_URL, or unset the token to leave these checks out.",
        )
