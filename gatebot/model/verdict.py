"""verdict.json: the one document that every output renders."""

from typing import Literal, Self

from pydantic import AwareDatetime, Field

from gatebot.model.anchor import AnchorVerdict
from gatebot.model.artifacts import ArtifactReport
from gatebot.model.base import Arm, Digest, Model, ObjectId, Reason, Status, compute_status
from gatebot.model.changed_tests import ChangedTestsVerdict
from gatebot.model.confirmation import Confirmation, HoldoutGain
from gatebot.model.gateway import Spend
from gatebot.model.metrics import Better, Claim, Goal, Scale, Summary
from gatebot.model.protection import Protection, Waiver
from gatebot.model.step import StepVerdict
from gatebot.model.tool_change import ToolChange

Outcome = Literal["improved", "held", "regressed", "inconclusive"]
Skipped = Literal["stopped", "exam-only", "protect-only", "no-suites"]
Grading = Literal["base", "self-reported"]
HoldoutKind = Literal["sealed", "procedural"]
Confirmed = Literal["confirmed", "repeated", "no-harm", "no-harm-shown", "no-harm-again"]


class CaseMove(Model):
    id: str
    base: float
    candidate: float


class SliceVerdict(Model):
    """The cases that share one value of a field, where they were shown to have moved."""

    value: str
    outcome: Literal["improved", "regressed"] = Field(description="`regressed`: by more than the margin.")
    cases: int
    base: float
    candidate: float
    delta: float
    low: float
    high: float


class MetricVerdict(Model):
    suite: str
    metric: str
    goal: Goal = Field(description="What was asked of it in this run: a target may only have had to hold.")
    outcome: Outcome
    passed: bool | None = Field(
        description="Whether it met its goal and bounds. Null if the run stopped before that was settled."
    )
    base: float = Field(description="The mean over cases and rounds.")
    candidate: float
    delta: float = Field(description="Candidate minus base. On the log scale, the relative change.")
    low: float
    high: float
    cases: int
    rounds: int
    margin: float = Field(description="The loss tolerated, in the unit of delta.")
    better: Better
    scale: Scale
    claim: Claim
    alpha: float = Field(description="The one-sided level of this interval.")
    geometric: bool = Field(default=False, description="`base` and `candidate` are geometric means.")
    min: float | None = None
    max: float | None = None
    bounded_mean: float | None = Field(
        default=None, description="What `min` and `max` apply to: the candidate's plain mean over all rounds."
    )
    self_reported: bool = Field(default=False, description="It rests on the arm's own word.")
    noiseless: bool = Field(default=False, description="Several rounds gave every case the same difference.")
    cases_better: int = Field(description="By more than their noise.")
    cases_worse: int
    moved: list[CaseMove] = Field(default=[], description="The largest losses, then the largest gains.")
    min_gain: float | None = Field(
        default=None, description="What a gain had to exceed, in the unit of delta."
    )
    summary: Summary | Literal["total"] | None = Field(
        default=None, description="The one figure of each pass that was judged, in place of the cases' mean."
    )
    clusters: int | None = Field(default=None, description="Under `cluster`, how many the cases make.")
    each: str | None = Field(default=None, description="The field whose values were judged too.")
    slices: list[SliceVerdict] = Field(
        default=[], description="The first of those that blocked it, or that passed it in place of the mean."
    )
    far_worse: list[CaseMove] = Field(
        default=[], description="Where it passed without `each`, the first cases shown to be far worse."
    )
    anchors: list[AnchorVerdict] = Field(
        default=[], description="The earlier commits against which it had to hold."
    )
    more_rounds: int | None = Field(
        default=None, description="About how many more rounds would settle it, if the difference is real."
    )
    more_cases: int | None = Field(default=None, description="The same, where only more cases can.")
    confirmation: Confirmed | None = Field(
        default=None,
        description="What a passed confirmation showed of it. On the holdout: its gain (confirmed), that it held "
        "(no-harm), or only no clear harm. On the same cases: its gain (repeated), or no clear harm again.",
    )
    holdout: HoldoutGain | None = Field(
        default=None, description="A confirmed gain. Every other figure here is of the visible cases."
    )

    @property
    def label(self) -> str:
        return f"{self.suite}/{self.metric}"


class CaseError(Model):
    id: str
    arm: Arm
    message: str = Field(description='The row\'s error, or "missing".')
    rounds: int = Field(description="In how many rounds.")


class SuiteVerdict(Model):
    suite: str
    cases: int
    rounds: int = Field(description="Rounds that were judged.")
    max_rounds: int
    grading: Grading
    population: Digest | None = None
    errored: dict[Arm, int] = Field(default={}, description="Cases that errored or were missing, by arm.")
    errors: list[CaseError] = Field(default=[], description="The first of those cases.")
    improved: int = Field(
        default=0, description="Cases better beyond noise on some metric that counts, and worse on none."
    )
    regressed: int = Field(default=0, description="Cases worse beyond noise on any metric that counts.")
    classes: dict[Literal["improved", "regressed"], list[str]] = Field(
        default={}, description="The first of those cases. The rest of the population is unchanged."
    )
    max_regressed: int | None = None
    scored_worse: int | None = Field(
        default=None,
        description="What `max_regressed` applies to: the cases that scored worse by any amount.",
    )
    ignored: int = Field(default=0, description="Ids outside the base's population, which earn nothing.")
    seconds: dict[Arm, float] = Field(default={}, description="How long a pass took in each arm: the median.")
    failed: Arm | None = Field(default=None, description="The arm whose pass gave no usable scores.")
    holdout: HoldoutKind | None = Field(
        default=None, description="The kind of its own holdout, if it has one."
    )
    tests: ChangedTestsVerdict | None = Field(
        default=None, description="Its pass with the tests that the pull request adds or changes."
    )


class Coverage(Model):
    """What was and was not proven. Null means that the question did not arise."""

    measured: bool = False
    skipped: Skipped | Literal["out-of-scope"] | None = Field(default=None, description="Why nothing ran.")
    sandboxed: bool | None = None
    network: bool | None = Field(default=None, description="Whether any pass could use the network.")
    snapshot_pinned: bool | None = Field(default=None, description="Whether every suite ran on a snapshot.")
    grading: Grading | None = Field(default=None, description="Self-reported if any suite is.")
    holdout: HoldoutKind | None = Field(
        default=None,
        description="The weakest among the suites that gained or, without a gain, that can block. Procedural if it "
        "is in the repository, or the candidate could reach it.",
    )
    recalled: bool = Field(
        default=False, description="The measurements are an earlier run's, from the ledger."
    )
    remembered: bool = Field(
        default=False, description="Some passes were taken from the cache, and did not run."
    )
    approval: Literal["authenticated", "recorded"] | None = None
    run_noise_measured: bool | None = None
    exam_restored: bool = Field(
        default=False, description="The evaluated tree differs from `tree`: it had the base's exam."
    )
    tests_not_run: list[str] = Field(
        default=[], description="Suites whose changed tests did not run, since their commands change too."
    )
    tool_changes: list[ToolChange] = Field(
        default=[], description="Where the arms' dependencies differ in a tool that does the measuring."
    )
    covers: list[str] = Field(
        default=[], description="The layers that the suites which ran say they exercise."
    )
    not_covered: list[str] = Field(
        default=[], description="Those that one says it leaves out, and none covers."
    )


class Digests(Model):
    plan: Digest | None = None
    exam: Digest | None = None
    population: Digest | None = Field(
        default=None, description="Of each suite's planned cases, holdout included."
    )
    snapshot: Digest | None = Field(default=None, description="The snapshot's own, or of several by name.")
    results: Digest | None = Field(default=None, description="Of the rounds that were judged.")


class Verdict(Model):
    schema_: Literal["gatebot/verdict/1"] = Field(default="gatebot/verdict/1", alias="schema")
    status: Status
    reasons: list[Reason] = Field(default=[], description="Empty on a pass; otherwise the main one is first.")
    promising: bool = Field(
        default=False,
        description="It lacks only a proven gain: a target leans the right way, and all else holds.",
    )
    base: ObjectId | None = None
    head: ObjectId | None = None
    tree: ObjectId | None = Field(default=None, description="The merge result.")
    protected: Protection | None = None
    artifacts: ArtifactReport | None = None
    waiver: Waiver | None = None
    metrics: list[MetricVerdict] = []
    suites: list[SuiteVerdict] = []
    confirmation: Confirmation | None = None
    spend: dict[str, Spend] = Field(default={}, description="What was sent to each gateway's provider.")
    step: StepVerdict | None = Field(default=None, description="Only from `gatebot try`.")
    coverage: Coverage = Field(default_factory=Coverage)
    digests: Digests = Field(default_factory=Digests)
    created_at: AwareDatetime | None = None
    valid_until: AwareDatetime | None = None
    command: str | None = Field(default=None, description="The command that reproduces it.")

    @classmethod
    def stopped(cls, *reasons: Reason) -> Self:
        """Return the verdict of a command that got no further than these reasons."""
        return cls(status=compute_status(reasons), reasons=list(reasons))
