import pytest

from gatebot.judge import workflow_verdict
from gatebot.model.base import Reason
from gatebot.model.protection import Approval, Protection, Waiver
from gatebot.model.verdict import Verdict

HEAD = "a" * 40
PASS = Verdict(status="pass", head=HEAD)


def test_a_stopped_run_never_passes():
    with pytest.raises(ValueError, match="needs a reason"):
        workflow_verdict.judge_stopped_run([])


@pytest.mark.parametrize(
    ("uploaded", "run_passed", "status"),
    [
        (PASS, True, "pass"),
        (PASS, False, "error"),
        (PASS.replace(head="b" * 40), True, "error"),
        (None, True, "error"),
    ],
)
def test_a_relayed_verdict_must_agree_with_its_run(uploaded, run_passed, status):
    assert workflow_verdict.judge_relayed_run(uploaded, HEAD, run_passed=run_passed).status == status


@pytest.mark.parametrize(("withdrawn", "keeps_approval"), [("approval", False), ("waiver", True)])
def test_a_withdrawal_blocks(withdrawn, keeps_approval):
    protected = Protection(approval=Approval(method="comment", by="maintainer"))
    passed = PASS.replace(protected=protected, waiver=Waiver(by="maintainer", reason="urgent"))
    verdict = workflow_verdict.block_for_withdrawal(passed, withdrawn)
    assert (verdict.status, verdict.waiver) == ("blocked", None)
    assert bool(verdict.protected.approval) == keeps_approval


def test_a_waiver_is_offered_only_if_it_would_lift_every_reason():
    regression = Reason(code="regression", message="Worse.")
    protected = Reason(code="protected-change", message="It changes the exam.")
    assert workflow_verdict.is_waivable(Verdict.stopped(regression))
    assert not workflow_verdict.is_waivable(Verdict.stopped(regression, protected))
    assert not workflow_verdict.is_waivable(PASS)
