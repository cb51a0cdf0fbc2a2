"""The model of gatebot.toml."""

import posixpath
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from gatebot.model.artifacts import ArtifactRule
from gatebot.model.base import Duration, Model
from gatebot.model.confirmation import Confirm
from gatebot.model.gateway import Gateway
from gatebot.model.replica import Replica
from gatebot.model.rule_version import CONFIRMATION_ROUNDS, SCREENING_ROUNDS, RuleVersion
from gatebot.model.suite import Suite
from gatebot.model.values import Name, RepositoryPath, Shell, Variable
from gatebot.text import suggest_name

CONFIG_FILE = "gatebot.toml"
SPLIT_HISTORY = "split-history.jsonl"


ApprovalMethod = Literal["comment", "signature", "trailer"]


class Scope(Model):
    branches: list[str] = Field(default=["evolve/**", "auto/**"], description="Branches that must improve.")
    authors: list[str] = Field(default=[], description="Logins in scope whatever their branch.")
    hold: list[str] = Field(default=[], description="Branches in scope that need only do no harm.")
    others: Literal["skip", "protect", "hold"] = Field(
        default="skip", description="What is asked of every other pull request."
    )


class Protect(Model):
    paths: list[str] = Field(default=[], description="Patterns of paths that need approval to change.")
    lists: list[RepositoryPath] = Field(default=[], description="Files with one such pattern a line.")
    hidden: list[str] = Field(default=[], description="Patterns protected, and left out of both arms' trees.")
    editable: list[str] | None = Field(
        default=None, description="If given, every path that these patterns leave out is protected."
    )
    add_only: list[str] = Field(
        default=[],
        description="Patterns under which a new file needs no approval, and any other change does.",
    )
    approvals: list[ApprovalMethod] = Field(
        default=["comment", "signature"],
        description="The ways to approve. A trailer records; it does not authenticate.",
    )
    approvers: list[str] = Field(
        default=[], description="Who may approve or waive by comment. Empty means anyone with write access."
    )
    signers: RepositoryPath = Field(
        default=".github/allowed_signers", description="The SSH keys that may sign an approval."
    )


class SandboxSettings(Model):
    mode: Literal["auto", "required", "off"] = Field(
        default="auto",
        description="`auto` goes on without a sandbox if none works, except under GitHub Actions.",
    )
    mounts: list[str] = Field(default=[], description="More folders to show read-only, absolute or from `~`.")
    setup_env: list[Variable] = Field(default=[], description="Variables passed to `setup`.")

    @field_validator("mounts")
    @classmethod
    def _require_absolute(cls, mounts: list[str]) -> list[str]:
        for mount in mounts:
            if not mount.startswith(("/", "~/")):
                raise ValueError(f"{mount!r} must start with / or ~/")
        return mounts


class Freshness(Model):
    max_age: Duration = Field(default="7d", description="How long a verdict stays good.")
    watch: list[str] = Field(
        default=[], description="Patterns whose change in the base also voids a verdict, beside the exam's."
    )


class Dependencies(Model):
    run: Shell = Field(description="A shell command, run in a tree that has only `files`.")
    files: list[RepositoryPath] = Field(
        min_length=1,
        description="The files, folders or patterns that it reads. It runs again when they change.",
    )


class Config(Model):
    """gatebot.toml, read from the base."""

    schema_: Literal["gatebot/config/1"] = Field(
        default="gatebot/config/1", alias="schema", description="The format's version."
    )
    dependencies: Dependencies | None = Field(
        default=None, description="What to build before `setup`. It is kept, and both arms get a copy."
    )
    setup: Shell | None = Field(default=None, description="A shell command run once in each arm's tree.")
    setup_timeout: Duration = Field(
        default="30m", description="The time limit of `setup` and of `dependencies`, for one arm."
    )
    scope: Scope = Field(default_factory=Scope)
    protect: Protect = Field(default_factory=Protect)
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    replicas: dict[Name, Replica] = {}
    gateways: dict[Name, Gateway] = {}
    suites: dict[Name, Suite] = {}
    confirm: Confirm | None = None
    artifacts: list[ArtifactRule] = []
    freshness: Freshness = Field(default_factory=Freshness)

    @model_validator(mode="after")
    def _require_something_to_check(self) -> Self:
        if "protect" not in self.model_fields_set and not (self.suites or self.artifacts):
            raise ValueError("it needs a [protect] table or at least one suite")
        return self

    @model_validator(mode="after")
    def _check_replicas(self) -> Self:
        for name, suite in self.suites.items():
            problem = self._find_replica_problem(suite)
            if problem:
                raise ValueError(f"suites.{name}: {problem}")
        for name, replica in self.replicas.items():
            for file in self.case_files():
                if file.startswith(f"{replica.snapshot}/"):
                    raise ValueError(f"replicas.{name}: its snapshot holds {file}, and so shows the answers")
        return self

    @model_validator(mode="after")
    def _check_gateways(self) -> Self:
        for name, suite in self.suites.items():
            for wanted in suite.gateways:
                if wanted not in self.gateways:
                    hint = suggest_name(wanted, self.gateways)
                    raise ValueError(
                        f"suites.{name}: there is no [gateways.{wanted}]" + (f".{hint}" if hint else "")
                    )
            addresses = {self.gateways[each].url_env for each in suite.gateways}
            if len(addresses) < len(suite.gateways):
                raise ValueError(f"suites.{name}: each of its gateways needs a `url_env` of its own")
        for name, gateway in self.gateways.items():
            if gateway.key_env in self._list_shown_variables():
                raise ValueError(
                    f"gateways.{name}: `env` or `setup_env` would hand {gateway.key_env} to the arms. "
                    "Take it off that list, since the gateway sets a placeholder"
                )
        return self

    @model_validator(mode="after")
    def _check_holdouts(self) -> Self:
        shown = self._list_shown_variables()
        splits: dict[str, str | None] = {}  # by the source of the cases
        for name, suite in self.suites.items():
            if suite.holdout and suite.holdout.token_env in shown:
                raise ValueError(
                    f"suites.{name}: `env` or `setup_env` would hand the holdout's token to the arms"
                )
            if not suite.has_cases():
                continue
            first_split = splits.setdefault(str(suite.cases or suite.qrels), suite.split)
            if suite.split != first_split:
                raise ValueError(f"suites.{name}: suites that share their cases need the same `split`")
        return self

    @model_validator(mode="after")
    def _check_holdout_keys(self) -> Self:
        shown = self._list_shown_variables()
        sent = {
            *(gateway.key_env for gateway in self.gateways.values()),
            *(replica.token_env for replica in self.replicas.values()),
            *(suite.holdout.token_env for suite in self.suites.values() if suite.holdout),
        }
        for variable in self.list_holdout_keys():
            if variable in shown:
                raise ValueError(
                    f"`env` or `setup_env` would hand {variable}, the holdout's key, to the arms. "
                    "Take it off that list"
                )
            if variable in sent:
                raise ValueError(
                    f"{variable} is the holdout's key, and cannot be a server's token or key too"
                )
        return self

    @model_validator(mode="after")
    def _check_confirmation_rounds(self) -> Self:
        if not self.confirm or self.confirm.rounds > 1:
            return self
        for name, suite in self.suites.items():
            if suite.gates() and not suite.is_deterministic():
                raise ValueError(f"confirm.rounds: one round cannot measure the noise of suites.{name}")
        return self

    def _list_shown_variables(self) -> set[str]:
        """Return the variables whose values some command of an arm gets."""
        return {*self.sandbox.setup_env, *(name for suite in self.suites.values() for name in suite.env)}

    def _find_replica_problem(self, suite: Suite) -> str | None:
        replica = self.replicas.get(suite.replica or "")
        if suite.replica and not replica:
            hint = suggest_name(suite.replica, self.replicas)
            return f"there is no [replicas.{suite.replica}]" + (f".{hint}" if hint else "")
        has_service = bool(replica and replica.start)
        is_writable = bool(replica and replica.writable)
        resets_by_case = bool(replica and replica.reset == "case")
        if (suite.request or suite.restart) and not has_service:
            return "`request` and `restart` need a replica with a `start` command"
        if suite.crashes() and (resets_by_case or not is_writable):
            return '`restart = "crash"` needs a replica with `writable = true` and `reset = "pass"`'
        if suite.warmup and not has_service:
            return "`warmup` needs a replica with a `start` command"
        if suite.grader_spec().writes_to_service and not (has_service and is_writable and resets_by_case):
            return f'the {suite.grader} grader needs a replica with `start`, `writable = true` and `reset = "case"`'
        if resets_by_case and not suite.has_cases():
            return 'a replica with `reset = "case"` needs `cases`'
        if suite.run and suite.case_timeout and (is_writable or has_service) and not resets_by_case:
            return '`case_timeout` starts `run` once for each case, so its replica needs `reset = "case"`'
        return None

    def with_defaults_of(self, rule: RuleVersion) -> Self:
        """Return the configuration as it reads under a version of the rule, which sets the default `rounds`."""
        suites = dict(self.suites)
        for name, suite in self.suites.items():
            if "rounds" not in suite.model_fields_set:
                suites[name] = suite.replace(rounds=SCREENING_ROUNDS[rule])
        confirm = self.confirm
        if confirm and "rounds" not in confirm.model_fields_set:
            confirm = confirm.replace(rounds=CONFIRMATION_ROUNDS[rule])
        return self.replace(suites=suites, confirm=confirm)

    def list_ratchets(self) -> list[tuple[str, str]]:
        """List the suite and the name of each metric that has `ratchet`."""
        suites = self.suites.items()
        return [(name, key) for name, suite in suites for key, each in suite.metrics.items() if each.ratchet]

    def list_holdout_keys(self) -> list[str]:
        """List the variables that hold the keys of sealed files."""
        holdouts = [suite.holdout for suite in self.suites.values() if suite.holdout]
        return [holdout.key_env for holdout in holdouts if holdout.key_env]

    def case_files(self) -> list[str]:
        """List the files that tell of the answers or the holdout, and so are left out of both arms."""
        named = (file for suite in self.suites.values() for file in (suite.cases, suite.qrels, suite.split))
        splits = [suite.split for suite in self.suites.values() if suite.split]
        histories = [posixpath.join(posixpath.dirname(split), SPLIT_HISTORY) for split in splits]
        holdouts = [suite.holdout for suite in self.suites.values() if suite.holdout]
        sealed = [holdout.source for holdout in holdouts if holdout.key_env]
        return [file for file in (*named, *histories, *sealed) if isinstance(file, str)]

    def exam_files(self) -> list[str]:
        """List the files that this configuration names, which are protected for that reason."""
        snapshots = [replica.snapshot for replica in self.replicas.values() if replica.in_base()]
        calibrations = [suite.calibration for suite in self.suites.values() if suite.calibration]
        return [*self.case_files(), *snapshots, *calibrations, *self.protect.lists, self.protect.signers]
