"""The model of a [suites.NAME] table."""

from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from gatebot.model.base import Duration, Model
from gatebot.model.catalog import (
    CRASH_GRADER,
    QRELS_GRADER,
    SAME,
    SILENT_FAILURES,
    UNDER_A_CRASH,
    GraderName,
    GraderSpec,
    find_grader_spec,
    find_traits,
)
from gatebot.model.confirmation import Sealed
from gatebot.model.metrics import (
    LATENCY,
    MODEL_USAGE,
    RESTART_IDENTITY,
    TIMINGS,
    USAGE,
    Metric,
    add_built_in_keys,
)
from gatebot.model.rule_version import CURRENT_RULE, SCREENING_ROUNDS
from gatebot.model.values import (
    Command,
    GraderCommand,
    Layer,
    Name,
    RepositoryPath,
    Rounds,
    Route,
    Shell,
    Variable,
)

MAX_SHARDS = 100
Format = Literal[
    "jsonl",
    "csv",
    "promptfoo",
    "inspect",
    "lm-eval",
    "deepeval",
    "junit",
    "pytest-benchmark",
    "hyperfine",
    "trec",
    "swe-bench",
    "tau-bench",
    "go",
    "criterion",
    "google-benchmark",
    "jmh",
    "metrics",
]
OUTPUT_FORMATS: tuple[Format, ...] = ("inspect", "promptfoo", "deepeval")  # whose outputs a command can grade


class Suite(Model):
    cases: RepositoryPath | Command | None = Field(
        default=None,
        description="A JSON Lines file, a command that exports one, or a folder of tasks. "
        "Without it, the base's first pass names them.",
    )
    qrels: RepositoryPath | None = Field(
        default=None, description="TREC judgments, in place of each case's `expected`."
    )
    split: RepositoryPath | None = Field(
        default=None, description="A file that says which cases are held out."
    )
    holdout: Sealed | None = Field(
        default=None, description="In place of `split`: held-out cases, sealed or kept elsewhere."
    )
    replica: Name | None = Field(default=None, description="The replica that each pass gets.")
    run: Shell | None = Field(
        default=None, description="The shell command of one pass, started in the arm's tree."
    )
    request: Route | None = Field(
        default=None,
        description="In place of `run`: the path on the replica's service to POST each input to.",
    )
    grader: GraderName | GraderCommand | None = Field(
        default=None, description="What scores the outputs. Without it, the arm reports its own scores."
    )
    tolerance: float = Field(
        default=0.0, ge=0, lt=1, description="For the `same` grader: the fraction by which floats may differ."
    )
    format: Format = Field(default="jsonl", description="The format of the file that `run` writes.")
    network: bool = Field(default=False, description="Whether passes may use the network.")
    gateways: list[Name] = Field(
        default=[], description="The gateways through which passes may call a model."
    )
    env: list[Variable] = Field(default=[], description="Variables passed through. An unset one is an error.")
    rounds: Rounds = Field(
        default=SCREENING_ROUNDS[CURRENT_RULE],
        description="The most rounds. 1 declares the suite deterministic.",
    )
    alpha: float = Field(default=0.05, gt=0, lt=0.5, description="The tolerated rate of false passes.")
    cluster: str | None = Field(
        default=None, min_length=1, description="A field of the cases. Those that share a value count as one."
    )
    timeout: Duration = Field(default="30m", description="The time limit of one pass.")
    case_timeout: Duration | None = Field(
        default=None, description="The time limit of one case. `run` is then started once for each."
    )
    max_errors: float = Field(
        default=0.05, ge=0, le=1, description="The share of cases on which the base may error in a pass."
    )
    max_regressed: int | None = Field(default=None, ge=0, description="The most cases that may get worse.")
    restart: Literal["stop", "kill", "crash"] | None = Field(
        default=None,
        description="End the service after the cases, start it on the same replica, and ask them again. "
        "`crash` kills it while they are in flight.",
    )
    warmup: int = Field(
        default=0,
        ge=0,
        le=100,
        description="How many times a service answers the cases before it is measured.",
    )
    shards: int = Field(default=1, ge=1, le=MAX_SHARDS, description="Into how many parts the cases are cut.")
    rule: Literal["paired", "band"] = Field(
        default="paired",
        description="`band` takes the noise from `calibration`, and by default runs one round.",
    )
    calibration: RepositoryPath | None = Field(
        default=None, description="The file that `gatebot calibrate` writes."
    )
    outputs: bool | None = Field(
        default=None,
        description="Whether visible inputs and outputs are kept for the report. "
        "By default they are, unless a command exports the cases.",
    )
    covers: list[Layer] = Field(default=[], description="The layers of the system that it exercises.")
    not_covered: list[Layer] = Field(default=[], description="Layers that it leaves out or replaces.")
    optional: bool = Field(default=False, description="The canary records it as absent if it cannot run.")
    metrics: dict[str, Metric] = Field(min_length=1, description="What is judged, by name.")

    @model_validator(mode="before")
    @classmethod
    def _add_implied_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        implied: dict[str, Any] = {}
        if data.get("rule") == "band":
            implied["rounds"] = 1
        if data.get("qrels") or data.get("format") == "trec":
            implied["grader"] = QRELS_GRADER
        if data.get("restart") == "crash":
            implied["grader"] = CRASH_GRADER
        return implied | data

    @field_validator("metrics", mode="before")
    @classmethod
    def _add_built_ins(cls, metrics: Any, info: ValidationInfo) -> Any:
        if not isinstance(metrics, dict):
            return metrics
        if find_grader_spec(info.data.get("grader")).compares_arms and SAME not in metrics:
            metrics = {**metrics, SAME: {"goal": "hold"}}
        if info.data.get("restart") == "crash" and SILENT_FAILURES not in metrics:
            metrics = {**metrics, SILENT_FAILURES: {"goal": "hold"}}
        return {
            name: add_built_in_keys(name, info.data, stated) if isinstance(stated, dict) else stated
            for name, stated in metrics.items()
        }

    @model_validator(mode="after")
    def _check_crash(self) -> Self:
        if not self.crashes():
            return self
        if not self.request:
            raise ValueError('`restart = "crash"` needs `request`, so that gatebot sees what is acknowledged')
        if self.grader != CRASH_GRADER:
            raise ValueError(
                f'`restart = "crash"` is scored by the {CRASH_GRADER} grader, and takes no other'
            )
        if RESTART_IDENTITY in self.metrics:
            raise ValueError(f'`restart = "crash"` has {SILENT_FAILURES} in place of {RESTART_IDENTITY}')
        return self

    @model_validator(mode="after")
    def _require_one_way_to_run(self) -> Self:
        if (self.run is None) == (self.request is None):
            raise ValueError("it needs either `run` or `request`")
        if self.request and not (self.cases and self.replica and self.format == "jsonl"):
            raise ValueError("`request` needs `cases` and a `replica`, and takes no `format`")
        if RESTART_IDENTITY in self.metrics and not self.restart:
            raise ValueError(f"{RESTART_IDENTITY} needs `restart`")
        if self.grader_spec().starts_the_arm and (self.request or self.restart):
            raise ValueError(f"the {self.grader} grader takes neither `request` nor `restart`")
        return self

    @model_validator(mode="after")
    def _check_warmup_and_tolerance(self) -> Self:
        if self.warmup and (self.restart or self.grader_spec().starts_the_arm):
            raise ValueError("`warmup` cannot go with `restart`, or with a grader that starts the arm itself")
        if self.tolerance and not self.grader_spec().compares_arms:
            raise ValueError('`tolerance` needs `grader = "same"`')
        return self

    @model_validator(mode="after")
    def _check_gains_in_costs(self) -> Self:
        for name in self.usage_metrics():
            metric = self.metrics[name]
            if metric.scale == "log" and (metric.min_gain or 0) >= 1:
                raise ValueError(
                    f"on the log scale the `min_gain` of {name} is a fraction below 1, such as 0.05 for 5%"
                )
        return self

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        for layer in self.covers:
            if layer in self.not_covered:
                raise ValueError(f"{layer!r} is in both `covers` and `not_covered`")
        return self

    @model_validator(mode="after")
    def _require_cases_to_divide(self) -> Self:
        if not self.has_cases() and (self.shards > 1 or self.split or self.holdout or self.case_timeout):
            raise ValueError("`shards`, `split`, `holdout` and `case_timeout` need `cases`")
        if self.split and self.holdout:
            raise ValueError("it can have `split` or `holdout`, not both")
        return self

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        if self.rule == "band" and not self.calibration:
            raise ValueError('`rule = "band"` needs a `calibration`')
        if self.rule == "band" and any(m.scale == "log" or m.claim for m in self.metrics.values()):
            raise ValueError('`rule = "band"` has no log scale and no claims')
        if self.rule == "band" and (self.cluster or any(metric.each for metric in self.metrics.values())):
            raise ValueError('`rule = "band"` has no `cluster` and no `each`')
        return self

    @model_validator(mode="after")
    def _check_grader(self) -> Self:
        spec = self.grader_spec()
        if self.grader and not self.has_cases():
            raise ValueError("a grader needs `cases`" + (" or `qrels`" if spec.reads_qrels else ""))
        if (self.qrels or self.format == "trec") and not spec.reads_qrels:
            raise ValueError(f"`qrels` and the trec format are for the {QRELS_GRADER} grader")
        if self.grades_a_tools_file() and not isinstance(self.grader, GraderCommand):
            raise ValueError(f"only a grader command can score the outputs of the {self.format} format")
        if self.grader and self.format not in ("jsonl", "trec", *OUTPUT_FORMATS):
            raise ValueError(
                f"a grader needs outputs, and gatebot takes only scores from the {self.format} format"
            )
        if spec.reads_tasks and (self.holdout or not isinstance(self.cases, str)):
            raise ValueError(f"the {self.grader} grader needs a folder of tasks, with any holdout among them")
        for name in self.scored_metrics():
            if not (spec.allows_other_metrics or find_traits(self.grader, name)):
                raise ValueError(
                    f"the {self.grader} grader has no metric {name!r}, only {', '.join(spec.metrics)}"
                )
        return self

    def grader_spec(self) -> GraderSpec:
        return UNDER_A_CRASH if self.crashes() else find_grader_spec(self.grader)

    def crashes(self) -> bool:
        """Say whether its service is killed while requests are in flight."""
        return self.restart == "crash"

    def has_cases(self) -> bool:
        """Say whether the exam lists the cases. Otherwise the base's first pass names them."""
        return bool(self.cases or self.qrels)

    def has_tasks(self) -> bool:
        """Say whether its cases are folders."""
        return self.grader_spec().reads_tasks

    def has_holdout(self) -> bool:
        return bool(self.split or self.holdout)

    def grades_a_tools_file(self) -> bool:
        """Say whether its grader scores the outputs that another tool logged."""
        return self.grader is not None and self.format in OUTPUT_FORMATS

    def keeps_outputs(self) -> bool:
        """Say whether the report may show its cases. Exported ones may be more private than the repository."""
        if self.outputs is None:
            return not isinstance(self.cases, Command)
        return self.outputs

    def is_deterministic(self) -> bool:
        return self.rounds == 1 and self.rule == "paired"

    def may_be_remembered(self) -> bool:
        """Say whether a pass could be the same another day. A timing cannot, nor what rests on a remote system."""
        if self.grader_spec().compares_arms:  # its scores rest on another arm's pass too
            return False
        if self.crashes():  # each pass tries another moment
            return False
        return not (self.network or self.gateways) and not any(name in TIMINGS for name in self.metrics)

    def gates(self) -> bool:
        """Say whether any of its metrics must improve or hold."""
        return any(metric.goal != "watch" for metric in self.metrics.values())

    def usage_metrics(self) -> list[str]:
        """List the metrics that gatebot measures of `run`, unless the base reports them itself."""
        if not self.run or self.grader_spec().writes_to_service:
            return []
        return [name for name in self.metrics if name in USAGE]

    def is_only_measured(self) -> bool:
        """Say whether `run` need write nothing, since all that is asked of it is what it used."""
        is_plain = self.format == "jsonl" and not (self.has_cases() or self.restart)
        return is_plain and bool(self.usage_metrics()) and not self.scored_metrics()

    def scored_metrics(self) -> list[str]:
        """List the metrics that come from a grader or from the arm, and not from gatebot's own measuring."""
        measured = set(self.usage_metrics())
        if self.request:
            measured.add(LATENCY)
        if self.restart:
            measured.add(RESTART_IDENTITY)
        if self.gateways:
            measured.update(MODEL_USAGE)
        return [name for name in self.metrics if name not in measured]
