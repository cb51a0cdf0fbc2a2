"""Loads a suite's calibration from a commit, and checks that it still applies."""

import codecs
from collections.abc import Mapping

from gatebot.errors import GateError
from gatebot.exam.split import compute_split_fingerprint, load_split
from gatebot.git import Repository
from gatebot.model.base import digest_json
from gatebot.model.calibration import FEWEST_SAMPLES, RECALIBRATE_ADVICE, Binding, Calibration
from gatebot.model.config import Config
from gatebot.model.parse import parse_document
from gatebot.model.plan import Bands, Population
from gatebot.text import printable

# A calibration is bound to every key outside these two sets, and so to any that a later version adds.
# These keys change how results are judged, not how they are measured.
JUDGING_KEYS = {
    "rounds",
    "alpha",
    "cluster",
    "max_errors",
    "max_regressed",
    "rule",
    "calibration",
    "optional",
    "outputs",
    "covers",
    "not_covered",
    "metrics",
}
# These say where something is or how to reach it. The calibration is bound to its content instead.
BOUND_BY_CONTENT = {"cases", "qrels", "split", "holdout", "replica", "snapshot", "digest", "token_env"}


def load_bands(
    repository: Repository,
    commit: str,
    config: Config,
    populations: Mapping[str, Population],
    snapshots: Mapping[str, str],
) -> dict[str, Bands]:
    """Return the noise bands of each suite whose rule is "band", by name."""
    bands = {}
    for name, suite in config.suites.items():
        if suite.rule != "band":
            continue
        binding = compute_binding(repository, commit, config, name, populations[name], snapshots)
        calibration = load_calibration(repository, commit, config, name, binding)
        widths = {key: calibration.metrics[key].accept_delta for key in suite.metrics}
        bands[name] = Bands.model_validate({"population": calibration.binding.population, "widths": widths})
    return bands


def compute_binding(
    repository: Repository,
    commit: str,
    config: Config,
    name: str,
    population: Population,
    snapshots: Mapping[str, str],
) -> Binding:
    """Return the digests of all that a calibration of this suite depends on."""
    suite = config.suites[name]
    return Binding(
        snapshot=snapshots[suite.replica] if suite.replica else None,
        population=digest_json(population) if population else None,
        split=compute_split_fingerprint(load_split(repository, commit, suite.split)) if suite.split else None,
        configuration=compute_configuration_digest(config, name),
    )


def compute_configuration_digest(config: Config, name: str) -> str:
    """Return a digest of the settings that affect what a suite measures.

    Defaults are left out, so that a key added by a later version changes nothing until it is set.
    """
    suite = config.suites[name]
    replica = config.replicas.get(suite.replica or "")
    replica_settings = (
        replica.model_dump(exclude_defaults=True, exclude=BOUND_BY_CONTENT) if replica else None
    )
    dependencies = {"dependencies": config.dependencies.model_dump()} if config.dependencies else {}
    return digest_json(
        {
            **dependencies,
            "setup": config.setup,
            "suite": suite.model_dump(exclude_defaults=True, exclude=JUDGING_KEYS | BOUND_BY_CONTENT),
            "replica": replica_settings,
            "worst": {key: metric.worst for key, metric in suite.metrics.items() if metric.worst is not None},
        }
    )


def load_calibration(
    repository: Repository, commit: str, config: Config, name: str, binding: Binding
) -> Calibration:
    """Return a suite's calibration. Raise unless it is ready, has this binding, and covers every metric."""
    suite = config.suites[name]
    if not suite.calibration:
        raise GateError(
            "no-calibration",
            f"The suite {name} has no `calibration`.",
            f"{RECALIBRATE_ADVICE} Then set that key to its path.",
        )
    path = printable(suite.calibration)
    data = repository.read(commit, suite.calibration)
    if data is None:
        raise GateError("no-calibration", f"The calibration {path} is not in the commit.", RECALIBRATE_ADVICE)
    try:
        calibration = parse_document(Calibration, data.removeprefix(codecs.BOM_UTF8), path)
    except GateError as error:
        raise GateError(
            "invalid-calibration",
            f"The calibration of {name} is not one that this gatebot writes. {error.message}",
            f"{RECALIBRATE_ADVICE} {error.advice}".strip(),
        ) from error
    _require_ready(calibration, path)
    _require_binding(calibration, binding, path)
    for key in suite.metrics:
        _require_band(calibration, key, path)
    return calibration


def _require_ready(calibration: Calibration, path: str) -> None:
    if calibration.errors:
        cause = printable(calibration.errors[0])
    elif not calibration.acceptance_ready:
        cause = "its `acceptance_ready` is false."
    else:
        return
    raise GateError("unready-calibration", f"{path} is not ready: {cause}", RECALIBRATE_ADVICE)


def _require_binding(calibration: Calibration, binding: Binding, path: str) -> None:
    differing = [key for key, value in binding if value != getattr(calibration.binding, key)]
    if binding.population is None:  # a suite without `cases` has none until it has run: the judge checks it
        differing = [key for key in differing if key != "population"]
    if differing:
        raise GateError(
            "foreign-calibration",
            f"{path} was made for another {' and '.join(differing)}.",
            RECALIBRATE_ADVICE,
        )


def _require_band(calibration: Calibration, metric: str, path: str) -> None:
    """Raise unless the calibration has enough samples of a metric, and every figure of its noise."""
    noise = calibration.metrics.get(metric)
    if not noise or noise.n < FEWEST_SAMPLES or None in dict(noise).values():
        raise GateError(
            "unready-calibration", f"{path} has no band for {printable(metric)}.", RECALIBRATE_ADVICE
        )
