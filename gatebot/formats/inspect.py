"""An Inspect log, as JSON or as a zipped `.eval`."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.formats.shapes import NO_MESSAGE, Id, parse
from gatebot.formats.zips import members
from gatebot.text import counted, printable

HEADER = "header.json"
LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


class Error(BaseModel):
    message: str = ""


class Score(BaseModel):
    value: Any


class Sample(BaseModel):
    id: Id
    epoch: int
    scores: dict[str, Score] | None = None
    error: Error | None = None


class Dataset(BaseModel):
    sample_ids: list[Id] | None = None


class Config(BaseModel):
    epochs: int | None = None


class Task(BaseModel):
    dataset: Dataset
    config: Config


class Log(BaseModel):
    eval: Task
    status: str
    error: Error | None = None
    samples: list[Sample] | None = None


def read(data: bytes, name: str) -> Iterator[Row]:
    log = _unzip(data, name) if data.startswith(b"PK") else parse(Log, data, name)
    samples = log.samples or []
    _check(log, samples, name)
    for sample in samples:
        error = (sample.error.message or NO_MESSAGE) if sample.error else None
        yield Row(sample.id, scores=dict(_scores(sample)), error=error, round=sample.epoch)
    logged = {sample.id for sample in samples}
    for case in dict.fromkeys(log.eval.dataset.sample_ids or []):
        if case not in logged:
            yield Row(case, error="it is in the dataset and not in the log", round=samples[0].epoch)


def _unzip(data: bytes, name: str) -> Log:
    log, samples = None, []
    for path, content in members(data, name, (HEADER, "samples/*.json")):
        where = f"{printable(path, 120)} in {name}"
        if path == HEADER:
            log = parse(Log, content, where)
        else:
            samples.append(parse(Sample, content, where))
    if log is None:
        raise GateError("invalid-results", f"{name} has no {HEADER}, so it is no finished Inspect log.")
    log.samples = samples
    return log


def _check(log: Log, samples: list[Sample], name: str) -> None:
    if log.status != "success":
        cause = f": {printable(log.error.message, 200)}" if log.error else ""
        raise GateError(
            "invalid-results",
            f"{name} has the status {printable(log.status, 40)}{cause}.",
            "Let Inspect finish. With --no-fail-on-error it goes on after a sample errors.",
        )
    # The status is `success` even then.
    if not any(sample.scores or sample.error for sample in samples):
        raise GateError(
            "missing-metric", f"{name} has no scores.", "Give the task a scorer, and let it log its samples."
        )
    epochs, planned = len({sample.epoch for sample in samples}), log.eval.config.epochs or 1
    if epochs < planned:
        raise GateError("invalid-results", f"{name} has {counted(epochs, 'epoch')} of {planned:,}.")


def _scores(sample: Sample) -> Iterator[tuple[str, Any]]:
    for scorer, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            yield from ((f"{scorer}.{key}", _number(value)) for key, value in score.value.items())
        else:
            yield scorer, _number(score.value)


def _number(value: Any) -> Any:
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            return float(value)
        return LETTERS.get(value, WORDS.get(value.lower(), value))
    return None if isinstance(value, float) and math.isnan(value) else value  # NaN is Inspect's "unscored"
