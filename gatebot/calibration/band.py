"""Reads one metric's `accept_delta`, from gatebot's calibration file or from chitta's noise file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gatebot.errors import GateError
from gatebot.files import read_bytes
from gatebot.json_schema.document import MAX_JSON_BYTES, UnreadableJsonError, parse_strict_json
from gatebot.model.calibration import FEWEST_SAMPLES, Calibration
from gatebot.text import first_few, printable, suggest_name

ADVICE = "Make a new one with `gatebot calibrate`."
# The key that gives the version in gatebot's file and in chitta's, each with the one version that is read.
KNOWN_VERSIONS = {"schema": Calibration.model_fields["schema_"].default, "schema_version": 1}
CONFIRMATION_KEYS = ("confirmed", "injected_confirmed", "injection_confirmed")


def read_accept_delta(file: Path, metric: str) -> float:
    """Return the gain that a metric must exceed under the band rule. Raise unless the file is ready for that."""
    document = _read_document(file)
    problems = "; ".join(_list_problems(document))
    if problems:
        raise GateError("unready-calibration", f"{file} cannot be used: {problems}.", ADVICE)
    metrics = document["metrics"]
    if metric not in metrics:
        raise GateError(
            "missing-metric",
            f"{file} has no metric {printable(metric, 80)}.{printable(suggest_name(metric, metrics))}",
            f"It has {first_few(metrics, 10) or 'none'}.",
        )
    match metrics[metric]:
        case {"n": int(n), "samples": list(samples)} if min(n, len(samples)) < FEWEST_SAMPLES:
            raise GateError(
                "unready-calibration", f"{file} has fewer than two samples of {printable(metric)}.", ADVICE
            )
        case {"n": int(), "samples": list(), "accept_delta": delta} if _is_valid_delta(delta):
            return float(delta)
    raise GateError(
        "invalid-calibration",
        f"{file}: {printable(metric)} needs `n`, `samples` and an `accept_delta` of zero or more.",
        ADVICE,
    )


def _is_valid_delta(value: Any) -> bool:
    return type(value) in (int, float) and value >= 0  # isinstance would accept true and false


def _read_document(file: Path) -> dict[str, Any]:
    """Return the file's JSON. Raise unless it has `metrics`, and a version that this gatebot reads."""
    try:
        document = parse_strict_json(read_bytes(file, MAX_JSON_BYTES))
    except UnreadableJsonError as error:
        pointer, problem, line = error.problem
        place = str(file)
        if line:
            place += f", line {line},"
        if pointer:
            place += f" {pointer}"
        raise GateError("invalid-calibration", printable(f"{place} {problem}."), ADVICE) from error
    if not (isinstance(document, dict) and isinstance(document.get("metrics"), dict)):
        raise GateError("invalid-calibration", f"{file} is not a calibration: it has no `metrics`.", ADVICE)
    for key, known in KNOWN_VERSIONS.items():
        if document.get(key, known) != known:
            raise GateError(
                "invalid-calibration",
                f"{file} has the {key} {printable(str(document[key]), 80)}, and this gatebot reads {known}.",
                "If a newer gatebot wrote it, upgrade.",
            )
    return document


def _list_problems(document: dict[str, Any]) -> Iterator[str]:
    """Yield each sign that the file is not ready. All are checked, since a file can wrongly say that it is."""
    rows = [document]
    for value in document.values():
        if isinstance(value, list):
            rows += [row for row in value if isinstance(row, dict)]
    if document.get("agent") == "echo" or any(row.get("dry_run") for row in rows):
        yield "it is a dry run"
    if document.get("mode", "replica") != "replica":
        yield f"it was not made on a replica (its mode is {printable(str(document['mode']), 40)})"
    if document.get("errors"):
        yield "it records errors"
    if any(row.get(key) is False for row in rows for key in CONFIRMATION_KEYS):
        yield "it has unconfirmed rows"
    if document.get("acceptance_ready") is not True:
        yield "its `acceptance_ready` is not true"
