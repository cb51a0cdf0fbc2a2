"""One metric's `accept_delta`, from gatebot's calibration file or from chitta's noise file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gatebot.errors import GateError
from gatebot.files import read_bytes
from gatebot.json_schema.document import MAX_BYTES, Unreadable, parse
from gatebot.model.calibration import FEWEST_SAMPLES, Calibration
from gatebot.text import first_few, printable, suggestion

ADVICE = "Make a new one with `gatebot calibrate`."


def accept_delta(file: Path, metric: str) -> float:
    document = _read(file)
    if faults := list(_faults(document)):
        raise GateError("unready-calibration", f"{file} cannot be used: {'; '.join(faults)}.", ADVICE)
    metrics = document["metrics"]
    if metric not in metrics:
        raise GateError(
            "missing-metric",
            f"{file} has no metric {printable(metric, 80)}.{printable(suggestion(metric, metrics))}",
            f"It has {first_few(metrics, 10) or 'none'}.",
        )
    match metrics[metric]:
        case {"n": int(n), "samples": list(samples)} if min(n, len(samples)) < FEWEST_SAMPLES:
            raise GateError(
                "unready-calibration", f"{file} has fewer than two samples of {printable(metric)}.", ADVICE
            )
        case {"n": int(), "samples": list(), "accept_delta": delta} if (
            type(delta) in (int, float) and delta >= 0
        ):
            return float(delta)
    raise GateError(
        "invalid-calibration",
        f"{file}: {printable(metric)} needs `n`, `samples` and an `accept_delta` of zero or more.",
        ADVICE,
    )


def _read(file: Path) -> dict[str, Any]:
    try:
        document = parse(read_bytes(file, MAX_BYTES))
    except Unreadable as error:
        pointer, message, line = error.flaw
        where = str(file) + (f", line {line}," if line else "") + (f" {pointer}" if pointer else "")
        raise GateError("invalid-calibration", printable(f"{where} {message}."), ADVICE) from error
    if not (isinstance(document, dict) and isinstance(document.get("metrics"), dict)):
        raise GateError("invalid-calibration", f"{file} is not a calibration: it has no `metrics`.", ADVICE)
    for key, known in (("schema", Calibration.model_fields["schema_"].default), ("schema_version", 1)):
        if document.get(key, known) != known:
            raise GateError(
                "invalid-calibration",
                f"{file} has the {key} {printable(str(document[key]), 80)}, and this gatebot reads {known}.",
                "If a newer gatebot wrote it, upgrade.",
            )
    return document


def _faults(document: dict[str, Any]) -> Iterator[str]:
    """Each is checked for itself: a file can say that it is ready, and show that it is not."""
    lists = (value for value in document.values() if isinstance(value, list))
    rows = [document, *(row for rows in lists for row in rows if isinstance(row, dict))]
    if document.get("agent") == "echo" or any(row.get("dry_run") for row in rows):
        yield "it is a dry run"
    if document.get("mode", "replica") != "replica":
        yield f"it was not made on a replica (its mode is {printable(str(document['mode']), 40)})"
    if document.get("errors"):
        yield "it records errors"
    marks = ("confirmed", "injected_confirmed", "injection_confirmed")
    if any(row.get(mark) is False for row in rows for mark in marks):
        yield "it has unconfirmed rows"
    if document.get("acceptance_ready") is not True:
        yield "its `acceptance_ready` is not true"
