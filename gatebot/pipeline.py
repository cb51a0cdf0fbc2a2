"""The pipeline: plan, run, judge, report. The stages share nothing but the run folder."""

import contextlib
import sys
from typing import NamedTuple

from gatebot.confirmation import attempts
from gatebot.confirmation.anchors import find_anchors
from gatebot.confirmation.ledger_branch import open_ledger
from gatebot.errors import Outage
from gatebot.files import write_atomically
from gatebot.git import Repository
from gatebot.model.base import Reason
from gatebot.model.confirmation import Confirm
from gatebot.model.plan import Plan
from gatebot.model.verdict import Verdict
from gatebot.plan.freeze import PlanOptions, make_plan
from gatebot.report.answers import list_answers
from gatebot.report.judged_rounds import JudgedRounds
from gatebot.run.shard_locks import CONFIRMATION
from gatebot.run.stage import Progress, Share, Worker, open_worker, run_rounds
from gatebot.run_folder import RunFolder
from gatebot.sandbox.scratch import clear_abandoned_scratch
from gatebot.snapshot.mounts import digest_mounts


class WorkDone(NamedTuple):
    """What one call of the run stage ran."""

    rounds: int
    has_run_confirmation: bool


def gate(
    repository: Repository,
    base: str,
    head: str,
    folder: RunFolder,
    options: PlanOptions,
    progress: Progress,
    share: Share | None = None,
) -> Verdict:
    """Run all four stages in this process."""
    plan(repository, base, head, folder, options, use_cache=share.use_cache if share else True)
    try:
        run(repository, folder, progress, share)
    except Outage as outage:
        with contextlib.suppress(OSError):  # the disk may be full
            judge(folder)
            verdict = report(folder)
            if Reason.of(outage) in verdict.reasons:
                return verdict  # it also says what has been measured and spent
        raise
    judge(folder)
    return report(folder)


def plan(
    repository: Repository,
    base: str,
    head: str,
    folder: RunFolder,
    options: PlanOptions,
    *,
    use_cache: bool = True,
) -> Plan:
    """Apply the cheap checks, and freeze what is to run. This runs no candidate code."""
    folder.require_unused()
    frozen = make_plan(repository, base, head, options)
    if frozen.config and not frozen.skipped and options.on_the_arms_machine:
        frozen = frozen.replace(mounts=digest_mounts(frozen.config.sandbox.mounts, use_cache=use_cache))
    settings = frozen.config.confirm if frozen.config else None
    ledger = None
    if settings and (frozen.confirm() or frozen.list_ratchets()):
        ledger = open_ledger(repository, settings.branch, options.git_env)
    frozen = frozen.replace(anchors=find_anchors(repository, frozen, ledger))
    if ledger and frozen.confirm():
        frozen = attempts.apply_ledger(repository, frozen, ledger)
    folder.write_plan(frozen)
    return frozen


def run(
    repository: Repository, folder: RunFolder, progress: Progress, share: Share | None = None
) -> WorkDone:
    """Run the rounds that are still needed, then any confirmation."""
    share = share or Share()
    clear_abandoned_scratch()  # even if nothing is left to run
    with open_worker(repository, folder, share) as worker:
        rounds = run_rounds(worker, progress)
        settings = folder.read_plan().confirm()
        # A worker with only a share leaves confirmation to whoever has the whole.
        if settings and share.is_whole():
            with worker.locks.own([CONFIRMATION]):
                return WorkDone(rounds, _confirm(worker, settings, progress))
    return WorkDone(rounds, has_run_confirmation=False)


def _confirm(worker: Worker, settings: Confirm, progress: Progress) -> bool:
    """Run the confirmation if one is due, and return whether it was."""
    folder = worker.folder
    ledger = open_ledger(worker.repository, settings.branch)
    attempts.record(folder, ledger)  # in case the last worker died just before it could
    done = folder.read_confirmation()
    if done and done.outcome in ("pass", "fail"):
        return False
    if not attempts.reserve(worker.repository, folder, ledger, worker):
        return False
    progress("confirming", 1, 1)
    attempts.confirm(worker, has_tried_base=True)
    attempts.record(folder, ledger)
    return True


def judge(folder: RunFolder) -> Verdict:
    """Decide from the plan and the stored results alone, and store the verdict."""
    verdict = folder.compute_verdict()
    with contextlib.suppress(OSError):
        folder.page_path.unlink()  # it showed the verdict that this one replaces
    folder.write_verdict(verdict)
    return verdict


def report(folder: RunFolder) -> Verdict:
    """Render the stored verdict as a comment and a page."""
    from gatebot.report import html, markdown  # jinja is slow to import, and `try` renders neither

    verdict = folder.read_verdict()
    judged = JudgedRounds(folder, verdict)
    write_atomically(folder.comment_path, markdown.render(verdict, answers=list_answers(judged)))
    html.write(judged, lambda problem: print(f"gatebot: {problem}", file=sys.stderr))
    if verdict.status == "pass":
        folder.clear_if_cancelled()
    return verdict
