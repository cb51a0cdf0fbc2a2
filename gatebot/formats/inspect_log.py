"""The part of an Inspect log that gatebot reads, and parsing it from JSON or from a zipped `.eval`."""

from typing import Any

from pydantic import BaseModel, RootModel

from gatebot.errors import FileError
from gatebot.formats.tool_json import Id, compute_short_digest, parse_json
from gatebot.formats.zips import read_members
from gatebot.text import printable

HEADER = "header.json"
REDUCTIONS = "reductions.json"
NO_GRADE = "Grade not found in model output"  # how a model-graded scorer explains its judge's failure


class InspectFailure(BaseModel):
    message: str = ""


class InspectScore(BaseModel):
    value: Any
    explanation: str | None = None


class InspectOutput(BaseModel):
    completion: Any = None


class InspectSample(BaseModel):
    id: Id
    epoch: int
    input: Any = None
    target: Any = None
    output: InspectOutput | None = None
    metadata: dict[str, Any] | None = None
    scores: dict[str, InspectScore] | None = None
    error: InspectFailure | None = None
    invalidation: Any = None

    @property
    def completion(self) -> Any:
        return self.output.completion if self.output else None

    def drop_details(self) -> None:
        """Free the texts. The input and target shrink to their digest, which still tells samples apart."""
        self.input = self.compute_digest()
        self.target = self.output = self.metadata = None
        for score in (self.scores or {}).values():
            score.explanation = score.explanation and score.explanation[: len(NO_GRADE)]

    def compute_digest(self) -> str:
        """Return a digest of the question and its answer. A message's own id is new in each run."""
        question = self.input
        if isinstance(question, list):
            question = [part.get("content") if isinstance(part, dict) else part for part in question]
        return compute_short_digest(question, self.target)


class InspectReducedScore(BaseModel):
    sample_id: Id
    value: Any


class InspectReduction(BaseModel):
    """One scorer's scores, with each sample's epochs combined."""

    scorer: str
    reducer: str | None = None
    samples: list[InspectReducedScore]


class InspectDataset(BaseModel):
    sample_ids: list[Id] | None = None


class InspectConfig(BaseModel):
    epochs: int | None = None
    epochs_reducer: list[str] | None = None


class InspectTask(BaseModel):
    dataset: InspectDataset
    config: InspectConfig


class InspectLog(BaseModel):
    eval: InspectTask
    status: str
    error: InspectFailure | None = None
    samples: list[InspectSample] | None = None
    reductions: list[InspectReduction] | None = None


def parse_log(data: bytes, name: str, details: bool) -> InspectLog:
    """Return the log with its samples and reductions, which a zip keeps in members of their own."""
    if data.startswith(b"PK"):
        return _parse_zipped_log(data, name, details)
    log = parse_json(InspectLog, data, name)
    if not details:
        for sample in log.samples or []:
            sample.drop_details()
    return log


def _parse_zipped_log(data: bytes, name: str, details: bool) -> InspectLog:
    log = None
    samples = []
    reductions = None
    for path, content in read_members(data, name, (HEADER, REDUCTIONS, "samples/*.json")):
        member_name = f"{printable(path, 120)} in {name}"
        if path == HEADER:
            log = parse_json(InspectLog, content, member_name)
        elif path == REDUCTIONS:
            reductions = parse_json(RootModel[list[InspectReduction]], content, member_name).root
        else:
            samples.append(parse_json(InspectSample, content, member_name))
            if not details:
                samples[-1].drop_details()
    if log is None:
        raise FileError("invalid-results", name, f"has no {HEADER}, so it is no finished Inspect log")
    log.samples = samples
    log.reductions = reductions
    return log
