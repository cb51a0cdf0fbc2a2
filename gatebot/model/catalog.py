"""The built-in graders as gatebot.toml knows them: their names, their metrics, and what each needs of a suite."""

import re
from dataclasses import dataclass
from typing import Any, Literal

Traits = dict[str, Any]
GOOD: Traits = {"better": "higher", "worst": 0.0}
BAD: Traits = {"better": "lower", "worst": 1.0}


@dataclass(frozen=True)
class GraderSpec:
    """What a configuration must know of a grader."""

    metrics: dict[str, Traits]  # "@K" must be given a depth, and "[@K]" may be
    allows_other_metrics: bool = False  # it passes on the scores that the arm reports
    reads_qrels: bool = False
    reads_tasks: bool = False  # its cases are folders
    starts_the_arm: bool = False  # it runs `run` in its own way, so `request` and `restart` have no meaning
    writes_to_service: bool = False  # it needs a writable service that is reset for each case
    compares_arms: bool = False  # it grades an arm against the base's answers in the same round


GraderName = Literal["ranking", "answers", "checks", "effects", "same"]
SAME = "same"  # the one metric of the grader of that name
SILENT_FAILURES = "silent_failures"

CATALOG: dict[GraderName, GraderSpec] = {
    "ranking": GraderSpec(
        {
            **dict.fromkeys(("ndcg@K", "mrr[@K]", "map[@K]", "precision@K", "recall@K", "hit@K"), GOOD),
            "hard_negative_rate[@K]": BAD,
            "unjudged[@K]": BAD | {"max": 0.0},
            "pairwise_accuracy[@K]": GOOD,
            "budget_compliance": GOOD,
            "candidate_misses": BAD,
        },
        reads_qrels=True,
    ),
    "answers": GraderSpec(
        {
            "hit[@K]": GOOD,
            "abstention[@K]": GOOD,
            "wrong_confident[@K]": BAD,
            "utility[@K]": GOOD | {"worst": -2.0},
            "unsupported[@K]": BAD,
        }
    ),
    "checks": GraderSpec({"passed": GOOD}, allows_other_metrics=True, reads_tasks=True, starts_the_arm=True),
    "effects": GraderSpec(
        {
            SILENT_FAILURES: BAD,
            "detected": GOOD,
            "duplicates": BAD,
            "persisted": GOOD,
            "wrongly_refused": BAD,
        },
        starts_the_arm=True,
        writes_to_service=True,
    ),
    "same": GraderSpec({SAME: GOOD}, compares_arms=True),
}
# A grader command, or no grader at all.
NOT_BUILT_IN = GraderSpec({}, allows_other_metrics=True)
# The grader that `qrels` and the trec format imply.
QRELS_GRADER = next(name for name, spec in CATALOG.items() if spec.reads_qrels)
# The grader that `restart = "crash"` implies, and how it works there: gatebot writes, to the arm's own service.
CRASH_GRADER: GraderName = "effects"
UNDER_A_CRASH = GraderSpec(CATALOG[CRASH_GRADER].metrics)


def find_grader_spec(grader: object) -> GraderSpec:
    """Return what is known of the value of a suite's `grader` key, which may not have been validated yet."""
    return next((spec for name, spec in CATALOG.items() if name == grader), NOT_BUILT_IN)


def find_traits(grader: object, metric: str) -> Traits | None:
    """Return the direction and worst score of one of a built-in grader's metrics, or None if it has no such metric."""
    known = find_grader_spec(grader).metrics
    name, has_depth = re.subn(r"@[1-9][0-9]{0,5}$", "", metric)
    if "@" in name:
        return None
    return known.get(f"{name}[@K]") or known.get(f"{name}@K" if has_depth else name)
