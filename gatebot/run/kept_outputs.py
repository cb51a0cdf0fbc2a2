"""Choosing which outputs a stored round keeps: those of the cases that scored differently, as far as there is room."""

import math
from collections.abc import Mapping
from itertools import zip_longest

from gatebot.judge.identity import find_renames
from gatebot.model.outputs import MAX_TEXT, CaseOutput
from gatebot.model.results import Pass
from gatebot.text import shorten_pair

MAX_ROUND_CHARACTERS = 2_000_000  # of both arms, in all the shards of one round


def keep_differing_outputs(passes: Mapping[str, Pass], shards: int) -> dict[str, Pass]:
    """Return one shard's passes with only the outputs that are worth showing, all under the base's ids."""
    if not any(result.outputs for result in passes.values()):
        return dict(passes)
    base, candidate = passes["base"], passes["candidate"]
    renames = find_renames(base.full_ids, candidate.full_ids, candidate.numbered)
    candidate_ids = [renames.get(case, case) for case in candidate.ids]
    candidate_outputs = {renames.get(case, case): output for case, output in candidate.outputs.items()}

    kept: dict[str, dict[str, CaseOutput]] = {arm: {} for arm in passes}
    room = MAX_ROUND_CHARACTERS // shards
    for case in _rank_differences(base, candidate.replace(ids=candidate_ids)):
        pair = _shorten_outputs(base.outputs.get(case), candidate_outputs.get(case))
        room -= sum(len(case) + output.count_characters() for output in pair.values())
        if room < 0:
            break
        for arm, output in pair.items():
            kept[arm][case] = output
    return {arm: result.replace(outputs=kept[arm]) for arm, result in passes.items()}


def _rank_differences(base: Pass, candidate: Pass) -> list[str]:
    """List the cases that scored differently. Each metric's rises and falls take turns, the largest first."""
    if base.failure or candidate.failure:
        return []
    rankings = []
    for metric in base.scores:
        if metric in (*base.totals, *base.measured):  # no output explains these
            continue
        theirs = dict(zip(candidate.ids, candidate.scores.get(metric, []), strict=False))
        changes = {
            case: _subtract(theirs.get(case), score)
            for case, score in zip(base.ids, base.scores[metric], strict=True)
            if theirs.get(case) != score
        }
        largest_first = sorted(changes, key=lambda case: -abs(changes[case]))
        rankings.append([case for case in largest_first if changes[case] < 0])
        rankings.append([case for case in largest_first if changes[case] > 0])
    in_turns = (case for turn in zip_longest(*rankings) for case in turn if case is not None)
    return list(dict.fromkeys(in_turns))


def _subtract(candidate: float | None, base: float | None) -> float:
    """Return the change of a score. Losing or gaining the score itself is the largest change there is."""
    return math.inf if candidate is None or base is None else candidate - base


def _shorten_outputs(base: CaseOutput | None, candidate: CaseOutput | None) -> dict[str, CaseOutput]:
    """Return each output that exists, by arm, cut so that the first difference between them is kept."""
    outputs = {"base": base, "candidate": candidate}
    whole = [(output.output or "") if output else "" for output in outputs.values()]
    texts = shorten_pair(whole[0], whole[1], MAX_TEXT)
    return {
        arm: output.replace(output=output.output and text)
        for (arm, output), text in zip(outputs.items(), texts, strict=True)
        if output
    }
