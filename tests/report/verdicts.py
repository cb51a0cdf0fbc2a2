"""One made-up verdict of each kind, for the views to render."""

from datetime import UTC, datetime

from gatebot.model.artifacts import ArtifactFinding, ArtifactReport
from gatebot.model.base import Reason, compute_status, digest_bytes
from gatebot.model.protection import Approval, ProtectedChange, Protection
from gatebot.model.verdict import (
    CaseError,
    CaseMove,
    Coverage,
    Digests,
    MetricVerdict,
    SliceVerdict,
    SuiteVerdict,
    Verdict,
)


def hex_of(word):
    return digest_bytes(word.encode()).removeprefix("sha256:")


COMMITS = {name: hex_of(name)[:40] for name in ("base", "head", "tree")}
MEASURED = Coverage(measured=True, sandboxed=False, grading="base", run_noise_measured=True)
SUITE = SuiteVerdict(suite="search", cases=400, rounds=3, max_rounds=10, grading="base")
EDITED = Protection(
    changes=[
        ProtectedChange(path="evals/cases.jsonl", rule="evals/**", kind="modified"),
        ProtectedChange(path=".github/workflows/gatebot.yml", rule=".github/**", kind="deleted"),
    ],
    digest=hex_of("changes"),
    approvals=["signature", "trailer"],
)
UNAPPROVED = Reason(
    code="protected-change",
    message="This pull request changes 2 protected files.",
    advice="Take those changes out, or have a maintainer approve them.",
)
NO_GAIN = Reason(
    code="no-improvement",
    message="search/ndcg@10 did not show a gain.",
    advice="Close the pull request, or raise `rounds` in the base's gatebot.toml.",
)


def metric(base=0.201, candidate=0.289, half=0.027, **fields):
    delta = candidate / base - 1 if fields.get("scale") == "log" else candidate - base
    usual = {"suite": "search", "metric": "ndcg@10", "goal": "improve", "outcome": "improved", "passed": True}
    usual |= {"cases": 400, "rounds": 3, "cases_better": 118, "cases_worse": 41, "margin": 0.01}
    usual |= {"better": "higher", "scale": "linear", "claim": "general", "alpha": 0.05}
    figures = {
        "base": base,
        "candidate": candidate,
        "delta": delta,
        "low": delta - half,
        "high": delta + half,
    }
    return MetricVerdict(**usual | figures | fields)


def unmeasured(skipped, *reasons, protected=EDITED, **covered):
    coverage = Coverage(skipped=skipped, **covered)
    return Verdict.stopped(*reasons).replace(**COMMITS, protected=protected, coverage=coverage)


def gated(*reasons, **fields):
    usual = {
        "protected": Protection(),
        "suites": [SUITE],
        "coverage": MEASURED,
        "digests": Digests(**{name: digest_bytes(name.encode()) for name in ("plan", "exam", "results")}),
        "valid_until": datetime(2026, 1, 8, 12, tzinfo=UTC),
        "command": f"gatebot gate {COMMITS['base'][:12]} {COMMITS['head'][:12]}",
    }
    return Verdict(status=compute_status(reasons), reasons=list(reasons), **COMMITS, **usual | fields)


MOVED = [
    CaseMove(id="shutil.copytree", base=0, candidate=1),
    CaseMove(id="json.load", base=1, candidate=0.431),
]
GAINED = SliceVerdict(
    value="dates", outcome="improved", cases=30, base=0.4, candidate=0.6, delta=0.2, low=0.1, high=0.3
)
ERRORS = [
    CaseError(id="os.walk", arm="candidate", message='OperationalError: syntax error near "|"', rounds=3),
    CaseError(id="re.sub", arm="base", message="missing", rounds=1),
]
FINDINGS = [
    ArtifactFinding(file="releases/12.json", pointer="/score", message="must be at most 1", line=4),
    ArtifactFinding(file="releases/12.json", pointer="/kind", message="must match ^(a|b)$", line=5),
    ArtifactFinding(file="releases/latest.json", message="is a link, not a file"),
]
SECONDS = {"metric": "seconds", "goal": "hold", "better": "lower", "claim": "panel"}

KINDS = {
    "improved": gated(
        metrics=[
            metric(moved=MOVED),
            metric(0.0124, 0.0126, 0.021, **SECONDS, scale="log", margin=0.05, outcome="held"),
        ]
    ),
    "held": gated(
        metrics=[metric(0.201, 0.201, 0, goal="hold", outcome="held", cases_better=0, cases_worse=0)],
        suites=[SUITE.replace(rounds=1, max_rounds=1, grading="self-reported")],
        coverage=MEASURED.replace(grading="self-reported", run_noise_measured=False),
    ),
    "inconclusive": gated(
        NO_GAIN, metrics=[metric(0.49, 0.5, 0.025, outcome="inconclusive", passed=False, more_rounds=14)]
    ),
    "regressed": gated(
        Reason(code="regressed", message="search/ndcg@10 got worse.", advice="Close the pull request."),
        Reason(code="out-of-bounds", message="search/mrr is below 0.25.", advice="Raise it above `min`."),
        metrics=[
            metric(0.201, 0.142, outcome="regressed", passed=False, cases_better=9, cases_worse=87),
            metric(1.2e-7, 1.3e-7, 4e-8, **SECONDS, margin=2e-8, outcome="inconclusive", passed=None),
            metric(0.25, 0.248, 0.004, metric="mrr", goal="hold", outcome="held", passed=False, min=0.25),
            metric(
                48_200_000, 51_900_000, 9e5, metric="bytes", goal="watch", margin=0, better="lower"
            ).replace(outcome="regressed"),
        ],
    ),
    "sliced": gated(
        metrics=[
            metric(
                0.5, 0.51, 0.015, outcome="held", each="topic", min_gain=0.02, clusters=40, slices=[GAINED]
            ),
            metric(0.6, 0.6, 0.004, metric="mrr", goal="hold", outcome="held", far_worse=MOVED[1:]),
        ]
    ),
    "errored-cases": gated(
        metrics=[metric(moved=MOVED)],
        suites=[SUITE.replace(errored={"base": 1, "candidate": 4}, errors=ERRORS, ignored=2)],
    ),
    "failing-base": gated(
        Reason(code="base-failed", message="The base exited with 1.", advice="Fix the base.", status="error"),
        suites=[SUITE.replace(rounds=0, failed="base")],
        coverage=Coverage(sandboxed=False),
        valid_until=None,
    ),
    "protected-change": unmeasured("stopped", UNAPPROVED),
    "approved": unmeasured(
        "exam-only",
        protected=EDITED.replace(approval=Approval(method="trailer", by="A Maintainer")),
        approval="recorded",
    ),
    "invalid-artifact": unmeasured(
        "stopped",
        Reason(
            code="invalid-artifact",
            message="The artifact releases/12.json at /score must be at most 1 (3 more findings).",
            advice="Fix each finding. `gatebot validate FILE` checks a file by hand.",
        ),
        protected=Protection(),
    ).replace(artifacts=ArtifactReport(files=12, total=4, findings=FINDINGS)),
    "valid-artifacts": unmeasured("no-suites", protected=Protection()).replace(
        artifacts=ArtifactReport(files=12, unmatched=["models/*.json"])
    ),
    "protect-only": unmeasured("protect-only", protected=Protection()),
    "out-of-scope": Verdict(status="pass", coverage=Coverage(skipped="out-of-scope")),
    "merge-conflict": Verdict.stopped(
        Reason(
            code="merge-conflict", message="The head conflicts with the base in a.py.", advice="Rebase it."
        )
    ),
    "compare": Verdict.stopped(NO_GAIN.replace(message="accuracy did not show a gain.", advice="")).replace(
        metrics=[
            metric(0.6, 0.7, 0.2, suite="compare", metric="accuracy", margin=0).replace(
                outcome="inconclusive", passed=False, more_cases=1200
            )
        ],
        suites=[SUITE.replace(suite="compare", max_rounds=3)],
        coverage=Coverage(measured=True, grading="self-reported", run_noise_measured=True),
    ),
    "bare-error": Verdict.stopped(
        Reason(code="unknown-ref", message="There is no commit mian.", advice="Fetch it.", status="error")
    ),
}
