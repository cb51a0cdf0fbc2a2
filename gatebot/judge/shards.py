"""Joining one arm's passes over several shards."""

from gatebot.model.results import Pass


def join_passes(passes: list[Pass]) -> Pass:
    """Return one pass with the cases of all, or the first that failed."""
    for each in passes:
        if each.failure:
            return each
    ids: list[str] = []
    scores: dict[str, list[float | None]] = {metric: [] for each in passes for metric in each.scores}
    errors: dict[str, str] = {}
    exempt: dict[str, list[str]] = {}
    for each in passes:
        ids += each.ids
        errors |= each.errors
        for metric, column in scores.items():
            column += each.scores.get(metric, [None] * len(each.ids))
        for metric, cases in each.exempt.items():
            exempt.setdefault(metric, []).extend(cases)
    return Pass(
        ids=ids,
        scores=scores,
        errors=errors,
        exempt=exempt,
        self_reported=list(dict.fromkeys(metric for each in passes for metric in each.self_reported)),
        remembered=any(each.remembered for each in passes),
        dry_run=sum(each.dry_run for each in passes),
        unconfirmed=sum(each.unconfirmed for each in passes),
    )
