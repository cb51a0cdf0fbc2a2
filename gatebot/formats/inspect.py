"""Read an Inspect log, as JSON or as a zipped `.eval`."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from gatebot.errors import FileError
from gatebot.formats.inspect_log import NO_GRADE, InspectLog, InspectSample, parse_log
from gatebot.formats.outputs import LoggedOutput
from gatebot.formats.repeats import average_repeats
from gatebot.formats.rows import NO_MESSAGE, CaseTexts, Row
from gatebot.formats.tool_json import join_explanations
from gatebot.text import counted, printable

LETTER_SCORES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}  # correct, partial, incorrect, no answer
WORD_SCORES = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def read(data: bytes, name: str, details: bool) -> Iterator[Row]:
    """Yield a row for each sample and epoch or, if the task combines epochs other than by their mean, each sample."""
    log = parse_log(data, name, details)
    samples = log.samples or []
    _check_succeeded(log, name)
    _check_complete(log, samples, name)
    rows = [_build_row(sample, details) for sample in samples]
    if _are_numbered(log, samples):
        for row, sample in zip(rows, samples, strict=True):
            row.full_id = f"input {sample.compute_digest()}"
            row.numbered = True

    logged = {sample.id for sample in samples}
    for case in dict.fromkeys(log.eval.dataset.sample_ids or []):
        if case not in logged:
            rows.append(Row(case, error="it is in the dataset and not in the log", round=samples[0].epoch))

    reducer, *_ = log.eval.config.epochs_reducer or ["mean"]  # the first gives Inspect's headline
    yield from rows if reducer == "mean" else _apply_reducer(rows, log, reducer, name)


def read_outputs(data: bytes, name: str) -> Iterator[LoggedOutput]:
    """Yield the completion of each sample and epoch. The task needs no scorer."""
    log = parse_log(data, name, details=True)
    _check_succeeded(log, name)
    for sample in log.samples or []:
        yield LoggedOutput([sample.id], sample.completion, _find_sample_error(sample))


def _build_row(sample: InspectSample, details: bool) -> Row:
    scores = sample.scores or {}
    values = {scorer: score.value for scorer, score in scores.items()}
    error = _find_sample_error(sample) or _find_judge_error(sample)
    row = Row(
        sample.id,
        scores=_flatten_scores(values),
        error=error,
        round=sample.epoch,
    )
    if details:
        row.metadata = sample.metadata or {}
        explanation = join_explanations({scorer: score.explanation for scorer, score in scores.items()})
        row.texts = CaseTexts(sample.input, sample.target, sample.completion, explanation)
    return row


def _find_sample_error(sample: InspectSample) -> str | None:
    if sample.error:
        return sample.error.message or NO_MESSAGE
    if sample.invalidation:
        return "it was invalidated"
    return None


def _find_judge_error(sample: InspectSample) -> str | None:
    for scorer, score in (sample.scores or {}).items():
        if score.explanation and score.explanation.startswith(NO_GRADE):
            return f"the judge of {scorer} gave no grade"
    return None


def _are_numbered(log: InspectLog, samples: list[InspectSample]) -> bool:
    """Return whether the ids are the positions that Inspect gives samples without one, and content can stand in."""
    ids = log.eval.dataset.sample_ids or [sample.id for sample in samples]
    positions = {str(number) for number in range(1, len(set(ids)) + 1)}
    if set(ids) != positions:
        return False
    cases = {(sample.id, sample.compute_digest()) for sample in samples}
    return len(cases) == len({case for case, _ in cases}) == len({digest for _, digest in cases})


def _apply_reducer(rows: list[Row], log: InspectLog, reducer: str, name: str) -> list[Row]:
    """Return one row for each sample, with the scores that Inspect's reducer gave it."""
    values_by_case: dict[str, dict[str, Any]] = defaultdict(dict)
    for reduction in log.reductions or []:
        if reduction.reducer in (reducer, None):
            for score in reduction.samples:
                values_by_case[score.sample_id][reduction.scorer] = score.value
    if not values_by_case and any(row.error is None for row in rows):
        raise FileError(
            "invalid-results",
            name,
            f"combines epochs with the reducer {printable(reducer, 80)}, and lacks the `reductions` that it gave",
            "Use the whole log, as Inspect wrote it.",
        )
    combined = average_repeats(rows, name)
    for row in combined:
        row.scores = _flatten_scores(values_by_case[row.id])
        row.unit = f"{reducer} of {counted(log.eval.config.epochs or 1, 'epoch')}"
    return combined


def _check_succeeded(log: InspectLog, name: str) -> None:
    if log.status != "success":
        cause = f": {printable(log.error.message, 200)}" if log.error else ""
        raise FileError(
            "invalid-results",
            name,
            f"has the status {printable(log.status, 40)}{cause}",
            "Let Inspect finish. With --no-fail-on-error it goes on after a sample errors.",
        )


def _check_complete(log: InspectLog, samples: list[InspectSample], name: str) -> None:
    """Raise unless the run scored its samples and has every epoch that it planned."""
    # A run without scores has the status `success` too.
    if not any(sample.scores or sample.error for sample in samples):
        advice = "Give the task a scorer, and let it log its samples."
        raise FileError("missing-metric", name, "has no scores", advice)
    epochs = len({sample.epoch for sample in samples})
    planned = log.eval.config.epochs or 1
    if epochs < planned:
        raise FileError("invalid-results", name, f"has {counted(epochs, 'epoch')} of {planned:,}")


def _flatten_scores(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return each scorer's value by metric. A scorer with several values gives the metrics `scorer.key`."""
    scores = {}
    for scorer, value in values.items():
        if isinstance(value, dict):
            for key, part in value.items():
                scores[f"{scorer}.{key}"] = _convert_to_number(part)
        else:
            scores[scorer] = _convert_to_number(value)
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
