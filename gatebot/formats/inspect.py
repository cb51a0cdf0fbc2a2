"""Read an Inspect log, as JSON or as a zipped `.eval`."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from gatebot.errors import FileError
from gatebot.formats.rows import NO_MESSAGE, Row
from gatebot.formats.tool_json import Id, parse_json
from gatebot.formats.zips import read_members
from gatebot.text import counted, printable

HEADER = "header.json"
LETTER_SCORES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}  # correct, partial, incorrect, no answer
WORD_SCORES = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


class InspectFailure(BaseModel):
    message: str = ""


class InspectScore(BaseModel):
    value: Any


class InspectSample(BaseModel):
    id: Id
    epoch: int
    scores: dict[str, InspectScore] | None = None
    error: InspectFailure | None = None


class InspectDataset(BaseModel):
    sample_ids: list[Id] | None = None


class InspectConfig(BaseModel):
    epochs: int | None = None


class InspectTask(BaseModel):
    dataset: InspectDataset
    config: InspectConfig


class InspectLog(BaseModel):
    eval: InspectTask
    status: str
    error: InspectFailure | None = None
    samples: list[InspectSample] | None = None


def read(data: bytes, name: str) -> Iterator[Row]:
    """Yield a row for each sample and epoch, then an errored row for each case that the log leaves out."""
    log = _parse_zipped_log(data, name) if data.startswith(b"PK") else parse_json(InspectLog, data, name)
    samples = log.samples or []
    _check_complete(log, samples, name)
    for sample in samples:
        error = None
        if sample.error:
            error = sample.error.message or NO_MESSAGE
        yield Row(sample.id, scores=_flatten_scores(sample), error=error, round=sample.epoch)

    logged = {sample.id for sample in samples}
    for case in dict.fromkeys(log.eval.dataset.sample_ids or []):
        if case not in logged:
            yield Row(case, error="it is in the dataset and not in the log", round=samples[0].epoch)


def _parse_zipped_log(data: bytes, name: str) -> InspectLog:
    log = None
    samples = []
    for path, content in read_members(data, name, (HEADER, "samples/*.json")):
        member_name = f"{printable(path, 120)} in {name}"
        if path == HEADER:
            log = parse_json(InspectLog, content, member_name)
        else:
            samples.append(parse_json(InspectSample, content, member_name))
    if log is None:
        raise FileError("invalid-results", name, f"has no {HEADER}, so it is no finished Inspect log")
    log.samples = samples
    return log


def _check_complete(log: InspectLog, samples: list[InspectSample], name: str) -> None:
    """Raise unless the run succeeded, scored its samples and has every epoch that it planned."""
    if log.status != "success":
        cause = f": {printable(log.error.message, 200)}" if log.error else ""
        raise FileError(
            "invalid-results",
            name,
            f"has the status {printable(log.status, 40)}{cause}",
            "Let Inspect finish. With --no-fail-on-error it goes on after a sample errors.",
        )
    # A run without scores has the status `success` too.
    if not any(sample.scores or sample.error for sample in samples):
        advice = "Give the task a scorer, and let it log its samples."
        raise FileError("missing-metric", name, "has no scores", advice)
    epochs = len({sample.epoch for sample in samples})
    planned = log.eval.config.epochs or 1
    if epochs < planned:
        raise FileError("invalid-results", name, f"has {counted(epochs, 'epoch')} of {planned:,}")


def _flatten_scores(sample: InspectSample) -> dict[str, Any]:
    """Return the scores by metric. A scorer with several values gives the metrics `scorer.key`."""
    scores = {}
    for scorer, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            for key, value in score.value.items():
                scores[f"{scorer}.{key}"] = _convert_to_number(value)
        else:
            scores[scorer] = _convert_to_number(score.value)
    return scores


def _convert_to_number(value: Any) -> Any:
    """Return the number that Inspect means by a value, or else the value itself."""
    if isinstance(value, float) and math.isnan(value):
        return None  # NaN is Inspect's "unscored"
    if not isinstance(value, str):
        return value
    with contextlib.suppress(ValueError):
        return float(value)
    if value in LETTER_SCORES:
        return LETTER_SCORES[value]
    return WORD_SCORES.get(value.lower(), value)
