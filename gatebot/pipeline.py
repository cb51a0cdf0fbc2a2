"""The pipeline: plan, run, judge, report. The stages share nothing but the run folder."""

import sys
from contextlib import suppress

from gatebot.confirmation import attempts
from gatebot.confirmation.ledger_branch import open_ledger
from gatebot.files import write_atomically
from gatebot.git import Repository
from gatebot.model.plan import Plan
from gatebot.model.verdict import Verdict
from gatebot.plan.freeze import Options, make_plan
from gatebot.report import html, markdown
from gatebot.run.rounds import Progress, Share, run_rounds
from gatebot.run_folder import RunFolder


def gate(
    repository: Repository,
    base: str,
    head: str,
    folder: RunFolder,
    options: Options,
    progress: Progress,
    jobs: int = 1,
) -> Verdict:
    plan(repository, base, head, folder, options)
    run(repository, folder, progress, Share(jobs=jobs))
    judge(folder)
    return report(folder)


def plan(repository: Repository, base: str, head: str, folder: RunFolder, options: Options) -> Plan:
    """Apply the cheap checks, and freeze what is to run. Runs no candidate code."""
    folder.require_unused()
    frozen = make_plan(repository, base, head, options)
    if confirm := frozen.confirm():
        frozen = attempts.with_history(frozen, open_ledger(repository, confirm.branch, options.git_env))
    folder.write_plan(frozen)
    return frozen


def run(repository: Repository, folder: RunFolder, progress: Progress, share: Share | None = None) -> int:
    """Run the rounds that are still needed, and say how many that was. A stopped plan needs none."""
    share = share or Share()
    rounds = run_rounds(repository, folder, progress, share)
    # A worker with only a share leaves confirmation to whoever has the whole.
    if (confirm := folder.read_plan().confirm()) and not (share.shard or share.look):
        ledger = open_ledger(repository, confirm.branch)
        attempts.record(folder, ledger)  # in case the last worker died just before it could
        done = folder.read_confirmation()
        if not (done and done.outcome in ("pass", "fail")) and attempts.reserve(repository, folder, ledger):
            attempts.confirm(repository, folder, lambda activity: progress(activity, 1, 1))
            attempts.record(folder, ledger)
    return rounds


def judge(folder: RunFolder) -> Verdict:
    """Decide from the plan and the stored results alone."""
    verdict = folder.judged()
    with suppress(OSError):
        html.page_path(folder).unlink()  # it showed the verdict that this one replaces
    folder.write_verdict(verdict)
    return verdict


def report(folder: RunFolder) -> Verdict:
    """Render the stored verdict."""
    verdict = folder.read_verdict()
    write_atomically(folder.comment_path, markdown.render(verdict))
    html.write(folder, verdict, lambda problem: print(f"gatebot: {problem}", file=sys.stderr))
    return verdict
