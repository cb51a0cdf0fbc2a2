"""The release artifact: an in-toto Statement, the DSSE envelope that signs it, and what was served."""

from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, ConfigDict, Field, model_validator

from gatebot.model.base import Digest, Model, ObjectId, Reason
from gatebot.model.confirmation import HoldoutGain
from gatebot.model.metrics import Metric
from gatebot.model.plan import Demand
from gatebot.model.protection import Approval
from gatebot.model.verdict import Confirmed, Coverage, Grading, HoldoutKind, Outcome

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:gatebot:release:1"
PAYLOAD_TYPE = "application/vnd.in-toto+json"
MAX_SIGNATURES = 16

Choice = Literal["candidate", "stable"]


class Subject(Model):
    name: str
    digest: dict[Literal["gitTree", "sha256"], Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]] = Field(
        min_length=1, max_length=1
    )


class ReleasedMetric(Model):
    """A metric's figures. Unlike a verdict's, they name no case."""

    thresholds: Metric = Field(description="With the goal that applied in this run.")
    outcome: Outcome
    base: float
    candidate: float
    delta: float = Field(description="Candidate minus base. On the log scale, the relative change.")
    low: float
    high: float
    alpha: float = Field(description="The one-sided level of this interval.")
    cases_better: int
    cases_worse: int
    confirmation: Confirmed | None = Field(default=None, description="What the confirmation showed of it.")
    holdout: HoldoutGain | None = Field(
        default=None, description="The confirmed gain. Every other figure here is of the visible cases."
    )


class ReleasedSuite(Model):
    cases: int
    rounds: int
    errored: dict[Literal["base", "candidate"], int] = Field(
        description="Cases that errored or were missing."
    )
    grading: Grading
    population: Digest
    alpha: float
    max_errors: float
    metrics: dict[str, ReleasedMetric]
    holdout: HoldoutKind | None = Field(
        default=None, description="The kind of its own holdout, if it has one."
    )


class ReleasedApproval(Model):
    approval: Approval
    digest: str = Field(pattern=r"^[0-9a-f]{64}$", description="Of the protected changes.")
    changes: int


class ReleasedConfirmation(Model):
    """A confirmation that passed."""

    attempt: int = Field(description="The number of its entry in the ledger.")
    digest: Digest


class ReleasedDigests(Model):
    plan: Digest
    exam: Digest
    config: Digest = Field(description="Of the configuration's canonical JSON, with its defaults.")
    snapshot: Digest | None = Field(description="The snapshot's own, or of several by name.")
    population: Digest = Field(description="Of the planned populations' and holdouts' digests, by suite.")
    results: Digest
    mounts: Digest | None = Field(
        default=None, description="Of the folders in `sandbox.mounts`, if they were seen."
    )


class Predicate(Model):
    gatebot: str = Field(description="The version that judged the run.")
    base: ObjectId
    head: ObjectId
    tree: ObjectId = Field(description="The merge result, which is the tree that was evaluated.")
    demand: Demand
    digests: ReleasedDigests
    suites: dict[str, ReleasedSuite] = Field(min_length=1)
    protected: ReleasedApproval | None
    confirmation: ReleasedConfirmation | None
    coverage: Coverage
    created_at: AwareDatetime = Field(description="When the run was planned.")
    valid_until: AwareDatetime


class Statement(Model):
    """A passing verdict, bound to a tree until a deadline. It holds counts and digests only."""

    type_: Literal["https://in-toto.io/Statement/v1"] = Field(alias="_type")
    subject: list[Subject] = Field(min_length=1, description="The git tree, then any built files.")
    predicate_type: Literal["urn:gatebot:release:1"] = Field(alias="predicateType")
    predicate: Predicate

    @model_validator(mode="after")
    def _require_tree_as_first_subject(self) -> Self:
        if self.subject[0].digest != {"gitTree": self.predicate.tree}:
            raise ValueError("its first subject must be the evaluated tree")
        return self

    def built_files(self) -> list[str]:
        """Return the SHA-256 of each built file that the statement covers."""
        return [subject.digest["sha256"] for subject in self.subject if "sha256" in subject.digest]


class EnvelopeSignature(Model):
    model_config = ConfigDict(extra="ignore")  # as DSSE asks

    keyid: str = Field(default="", description="A hint at the key, which is not signed.")
    sig: str = Field(description="Base64.")


class Envelope(Model):
    """A signed release artifact."""

    model_config = ConfigDict(extra="ignore")

    payload: str = Field(description="The Statement, in base64.")
    payload_type: str = Field(alias="payloadType")
    signatures: list[EnvelopeSignature] = Field(max_length=MAX_SIGNATURES)


class Transition(Model):
    at: AwareDatetime
    selected: Choice
    candidate: Digest | None = Field(description="Of the candidate's file. Null if it could not be read.")
    stable: Digest | None = Field(default=None, description="Of the stable file, when it was selected.")
    cause: Reason | None = Field(default=None, description="Why the candidate was passed over.")


class SelectionState(Model):
    """The state file of `gatebot release select`."""

    schema_: Literal["gatebot/selection/1"] = Field(default="gatebot/selection/1", alias="schema")
    transitions: list[Transition] = Field(default=[], description="Oldest first.")
