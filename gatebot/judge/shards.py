"""Joining one arm's passes over several shards."""

from gatebot.model.groups import FieldValues
from gatebot.model.metrics import PEAK_MB
from gatebot.model.results import Pass


def join_passes(passes: list[Pass]) -> Pass:
    """Return one pass with the cases of all, or the first that failed."""
    for each in passes:
        if each.failure:
            return each
    if len(passes) == 1:
        return passes[0]
    ids: list[str] = []
    scores: dict[str, list[float | None]] = {metric: [] for each in passes for metric in each.scores}
    errors: dict[str, str] = {}
    exempt: dict[str, list[str]] = {}
    groups: dict[str, FieldValues] = {}
    for each in passes:
        ids += each.ids
        errors |= each.errors
        for metric, column in scores.items():
            column += each.scores.get(metric, [None] * len(each.ids))
        for metric, cases in each.exempt.items():
            exempt.setdefault(metric, []).extend(cases)
        for field, values in each.groups.items():
            groups.setdefault(field, {}).update(values)
    totals = list(dict.fromkeys(metric for each in passes for metric in each.totals))
    for metric in totals:
        parts = [_find_total(each, metric) for each in passes]
        total = max(parts) if metric == PEAK_MB else sum(parts)
        scores[metric] = [None if score is None else total for score in scores[metric]]
    seconds = [each.seconds for each in passes if each.seconds is not None]
    return Pass(
        ids=ids,
        scores=scores,
        errors=errors,
        failed=[case for each in passes for case in each.failed],
        unit=max((each.unit for each in passes), default=""),
        exempt=exempt,
        groups=groups,
        totals=totals,
        measured=passes[0].measured,
        seconds=sum(seconds) if len(seconds) == len(passes) else None,
        self_reported=list(dict.fromkeys(metric for each in passes for metric in each.self_reported)),
        remembered=any(each.remembered for each in passes),
        dry_run=sum(each.dry_run for each in passes),
        unconfirmed=sum(each.unconfirmed for each in passes),
    )


def _find_total(result: Pass, metric: str) -> float:
    """Return a shard's total, which every case that did not error has as its score."""
    return next((score for score in result.scores.get(metric, []) if score is not None), 0.0)
