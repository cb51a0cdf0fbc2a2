"""Judge whole plans that combine the features, on scores whose truth is beyond doubt.

A level is a score on one scale for all metrics: higher is better, and the base is near zero. Noise changes its sign
in every round, so no draw is lucky, and a wrong verdict is never one of the errors that alpha allows.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random

import numpy as np
import pytest

from gatebot.judge.replay import LOOKS, Replay
from gatebot.judge.verdict import compute_verdict
from gatebot.model.anchor import Anchor
from gatebot.model.base import Reason, digest_json
from gatebot.model.config import Config
from gatebot.model.plan import Plan
from gatebot.model.protection import Waiver
from gatebot.model.results import Pass, Round
from gatebot.model.rule_version import CURRENT_RULE

IDS = [f"q{number}" for number in range(40)]
GROUPS = {
    "topic": {case: [f"t{number // 20}"] for number, case in enumerate(IDS)},
    "document": {case: [f"d{number // 2}"] for number, case in enumerate(IDS)},
}
CLUSTERS = [IDS[start : start + 2] for start in range(0, len(IDS), 2)]
BASE_LEVELS = np.random.default_rng(0).uniform(-0.1, 0.1, len(IDS))
COMMIT = "a" * 40
ANCHOR_ARM = f"anchor-{COMMIT[:12]}"
DIGEST = digest_json("any")
DRAWS = 20  # for each flaw

MARGIN = 0.05
MIN_GAIN = 0.1
WORST = -0.6
FAR = 0.9  # no mean gets this far from zero
# What the candidate adds to the base's level in each of the two topics.
CHANGES = {
    "gain": (0.3, 0.3),
    "gain in a slice": (0.18, 0),
    "gain below min_gain": (0.07, 0.07),
    "none": (0, 0),
    "loss within the margin": (-0.03, -0.03),
    "loss": (-0.3, -0.3),
    "loss in a slice": (-0.2, 0.6),
}
HARMLESS = ["gain", "gain", "gain in a slice", "gain below min_gain", "none", "loss within the margin"]
FLAWS = ["no gain", "loss", "loss in a slice", "bound", "anchor", "max_regressed", "errors", "crash"]
ANCHOR_LEVELS = {"below": -0.2, "equal": 0, "nearly a margin above": 0.045, "past the margin": 0.2}
ERRORED = {"base": IDS[:1], "candidate": IDS[:30]}


@dataclass
class DrawnMetric:
    keys: dict
    change: str
    noise: float
    anchor: str | None
    breaks_bound: bool

    def score(self, arm, number):
        """Return each case's score in one round."""
        levels = BASE_LEVELS
        if arm == "candidate":
            levels = levels + np.repeat(CHANGES[self.change], 20) - self.noise * (-1) ** number
        elif arm == ANCHOR_ARM:
            levels = levels + ANCHOR_LEVELS.get(self.anchor, 0)
        return dict(zip(IDS, convert_to_score(levels, self.keys).tolist(), strict=True))

    def does_harm(self):
        if self.breaks_bound:
            return True
        if self.change == "loss within the margin":
            return self.anchor in ("nearly a margin above", "past the margin")
        return self.keys["goal"] != "watch" and self.change.startswith("loss")

    def gains(self):
        if self.change == "gain below min_gain":
            return "min_gain" not in self.keys
        return self.change.startswith("gain")

    def decides(self):
        return self.keys["goal"] != "watch" or "min" in self.keys or "max" in self.keys


@dataclass
class DrawnSuite:
    keys: dict
    metrics: dict[str, DrawnMetric]
    errored_arm: str | None
    crashes: bool

    def run(self, arm, ids, number):
        """Return an arm's pass over some cases in one round."""
        if self.crashes and arm == "candidate":
            return Pass(failure=Reason(code="run-failed", message="it exited with 1.", advice="Fix it."))
        errors = {case: "boom" for case in ids if arm == self.errored_arm and case in ERRORED[arm]}
        scores = {}
        for name, metric in self.metrics.items():
            by_case = metric.score(arm, number)
            scores[name] = [None if case in errors else by_case[case] for case in ids]
        groups = {field: {case: values[case] for case in ids} for field, values in GROUPS.items()}
        return Pass(ids=ids, scores=scores, errors=errors, groups=groups)

    def does_harm(self):
        metrics = self.metrics.values()
        if self.crashes or self.errored_arm == "candidate" or any(each.does_harm() for each in metrics):
            return True
        counted = [each for each in metrics if each.decides()] or metrics
        return "max_regressed" in self.keys and any(each.change.startswith("loss") for each in counted)


def convert_to_score(level, keys):
    change = level if keys["better"] == "higher" else -level
    return np.exp(change) if keys["scale"] == "log" else 1 + change


def pick(random, *choices):
    return random.choice(choices)


def place_flaw(random, flaw, most):
    """Return the flaw of each of up to `most` parts. One part has it, except that all must lack a gain."""
    count = random.randint(1, most)
    others = flaw if flaw == "no gain" else None
    return random.sample([flaw] + [others] * (count - 1), count)


def draw_metric(random, rounds, flaw, needs_worst):
    goals = ["improve", "improve", "hold"] + ([] if flaw not in (None, "bound") else ["watch"])
    keys = {
        "goal": pick(random, *goals),
        "margin": MARGIN,
        "better": pick(random, "higher", "lower"),
        "scale": pick(random, "linear", "log"),
        "inconclusive": pick(random, "block", "pass"),
        "claim": pick(random, None, "panel", "general"),
    }
    change = flaw if flaw in CHANGES else pick(random, *HARMLESS)
    if flaw == "no gain":
        change = pick(random, "gain below min_gain", "none", "loss within the margin")
    if flaw in ("anchor", "max_regressed"):
        change = "loss within the margin"
    keys["each"] = pick(random, "topic", "id") if "slice" in change else pick(random, None, "topic", "id")
    if flaw == "no gain" or pick(random, False, True):
        keys["min_gain"] = MIN_GAIN
    if needs_worst or pick(random, False, True):
        keys["worst"] = float(convert_to_score(WORST, keys))

    low, high = sorted(float(convert_to_score(level, keys)) for level in (-FAR, FAR))
    if flaw == "bound":
        keys |= pick(random, {"min": high}, {"max": low})
    else:
        keys |= pick(random, {}, {"min": low}, {"max": high})

    anchor = None
    if flaw == "anchor":
        anchor = pick(random, "nearly a margin above", "past the margin")
    elif keys["goal"] != "watch" and pick(random, False, True):
        anchor = pick(random, "below", "equal") if change.startswith("loss") else pick(random, *ANCHOR_LEVELS)
    keys["ratchet"] = anchor is not None

    # The largest noise keeps a guard open until a later look, while other metrics are settled.
    noises = {1: [0], 3: [0, 0.0005], 4: [0, 0.0005], 15: [0, 0.0005, 0.03]}
    noise = pick(random, *noises[rounds])
    if change == "none" and anchor == "nearly a margin above":
        noise = min(noise, 0.0005)  # more would leave it in doubt
    return DrawnMetric(keys, change, noise, anchor, breaks_bound=flaw == "bound")


def draw_suite(random, flaw):
    keys = {
        "cases": "cases.jsonl",
        "run": "true",
        "rounds": pick(random, 15, 1, 3, 4),
        "shards": pick(random, 1, 2, 3),
        "cluster": pick(random, None, "document"),
    }
    errored_arm = "candidate" if flaw == "errors" else pick(random, None, None, "base")
    flaws = place_flaw(random, flaw, most=2)
    metrics = {
        f"m{number}": draw_metric(random, keys["rounds"], each, needs_worst=errored_arm == "base")
        for number, each in enumerate(flaws)
    }
    has_loss = any(metric.change.startswith("loss") for metric in metrics.values())
    if flaw == "max_regressed" or (not has_loss and pick(random, False, True)):
        keys["max_regressed"] = pick(random, 0, 5)
    keys["metrics"] = {name: metric.keys for name, metric in metrics.items()}
    return DrawnSuite(keys, metrics, errored_arm, crashes=flaw == "crash")


def draw_gate(random, flaw):
    """Draw a plan and its suites. The candidate has one flaw at most, since a second would hide a missed one."""
    flaws = place_flaw(random, flaw, most=3)
    suites = {f"s{number}": draw_suite(random, each) for number, each in enumerate(flaws)}
    demand = pick(random, "improve", "improve", "hold")
    target = None
    if demand == "improve" and pick(random, False, True):
        target = pick(random, None, *find_targets(suites))
    return build_plan(suites, demand, target), suites


def find_targets(suites):
    return {
        f"{name}/{key}": metric
        for name, suite in suites.items()
        for key, metric in suite.metrics.items()
        if metric.keys["goal"] == "improve"
    }


def build_plan(suites, demand, target):
    return Plan(
        created_at=datetime(2026, 1, 1, tzinfo=UTC),
        base=COMMIT,
        head="b" * 40,
        tree="c" * 40,
        seed=0,
        rule=CURRENT_RULE,
        demand=demand,
        target=target,
        config=Config.model_validate({"suites": {name: suite.keys for name, suite in suites.items()}}),
        populations={name: dict.fromkeys(IDS, DIGEST) for name in suites},
        clusters={name: CLUSTERS for name, suite in suites.items() if suite.keys["cluster"]},
        anchors=[
            Anchor(suite=name, metric=key, commit=COMMIT, kind="configured", arm=ANCHOR_ARM)
            for name, suite in suites.items()
            for key, metric in suite.metrics.items()
            if metric.anchor
        ],
    )


def judge_in_jobs(plan, suites):
    """Return the verdict after one job for each look and shard, as a workflow runs them."""
    stored = {}
    for look in range(1, LOOKS + 1):
        earlier = dict(stored)
        for shard in plan.shard_numbers():
            seen = dict(earlier)
            for (slot,) in Replay.of_plan(plan, seen.get).pending_rounds(shard, look):
                seen[slot] = run_round(plan, suites[slot.suite], slot)
            stored |= seen
        verdict = compute_verdict(plan, DIGEST, stored.get)
        if all(reason.code != "missing-results" for reason in verdict.reasons):
            break
    return verdict


def run_round(plan, suite, slot):
    ids = plan.shards(slot.suite)[slot.shard - 1]
    arms = ("base", "candidate", ANCHOR_ARM)
    base, candidate, anchor = (suite.run(arm, ids, slot.round) for arm in arms)
    return Round(
        **slot._asdict(),
        plan=DIGEST,
        digest=DIGEST,
        sandboxed=True,
        base=base,
        candidate=candidate,
        anchors={ANCHOR_ARM: anchor},
    )


@pytest.mark.parametrize("flaw", [None, *FLAWS])
def test_a_candidate_passes_exactly_when_it_does_no_harm_and_gains_where_it_must(flaw):
    # Hypothesis draws many plans that are nearly alike, and so few of those would miss most combinations.
    for seed in range(DRAWS):
        check_verdict(*draw_gate(Random(f"{flaw} {seed}"), flaw))


def check_verdict(plan, suites):
    does_harm = any(suite.does_harm() for suite in suites.values())
    targets = [metric for label, metric in find_targets(suites).items() if plan.target in (None, label)]
    lacks_gain = plan.demand == "improve" and bool(targets) and not any(each.gains() for each in targets)

    verdict = judge_in_jobs(plan, suites)

    assert verdict.status == ("blocked" if does_harm or lacks_gain else "pass"), (verdict.reasons, suites)
    assert bool(verdict.reasons) == (verdict.status == "blocked")
    assert all(reason.message and reason.advice for reason in verdict.reasons)
    codes = {reason.code for reason in verdict.reasons}
    if not lacks_gain:
        assert not verdict.promising
        assert codes != {"no-improvement"}
    # A target that is given up early may have an interval that reaches past the margin, which is a regression.
    has_loss = any(metric.change.startswith("loss") for metric in find_targets(suites).values())
    if not does_harm and not has_loss:
        assert codes <= {"no-improvement"}
    if verdict.status == "pass":
        assert len(verdict.metrics) == sum(len(suite.metrics) for suite in suites.values())
        assert all(row.passed for row in verdict.metrics)


@pytest.mark.parametrize("change", ["none", "loss"])
@pytest.mark.parametrize("crashes", [False, True])
def test_a_waiver_does_not_lift_a_crash_in_a_suite_after_the_one_that_blocks(change, crashes):
    suites = {"first": build_suite("improve", change), "later": build_suite("hold", "none", crashes)}
    plan = build_plan(suites, "improve", None).replace(waiver=Waiver(by="maintainer", reason="a bug fix"))
    verdict = judge_in_jobs(plan, suites)
    assert [reason.code for reason in verdict.reasons] == (["run-failed"] if crashes else [])
    assert len(verdict.waiver.waived) == 1


def build_suite(goal, change, crashes=False):
    keys = {"goal": goal, "margin": MARGIN, "better": "higher", "scale": "linear"}
    metric = DrawnMetric(keys, change, noise=0, anchor=None, breaks_bound=False)
    suite = {"cases": "cases.jsonl", "run": "true", "shards": 2, "cluster": None, "metrics": {"m": keys}}
    return DrawnSuite(suite, {"m": metric}, errored_arm=None, crashes=crashes)
