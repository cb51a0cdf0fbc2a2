"""Trying one step of a loop: the pipeline, with the step's parent as the base and no claim at the end."""

import time

from gatebot import pipeline
from gatebot.git import Repository
from gatebot.git.first_parents import read_branch_commit
from gatebot.judge.summary import TrialSummary
from gatebot.loop.records import compute_record_key, make_record, write_record
from gatebot.model.verdict import Verdict
from gatebot.plan.freeze import PlanOptions
from gatebot.run.stage import Progress, Share
from gatebot.run_folder import RunFolder


def try_step(
    repository: Repository, base: str, head: str, folder: RunFolder, progress: Progress, *, use_cache: bool
) -> Verdict:
    """Compare the head with its first parent under the base's exam, and record the try."""
    started = time.monotonic()
    plan = pipeline.plan(repository, base, head, folder, PlanOptions(is_step=True), use_cache=use_cache)
    pipeline.run(repository, folder, progress, Share(use_cache=use_cache))
    verdict = pipeline.judge(folder)
    if plan.exam and plan.parent and verdict.step:
        record = make_record(
            compute_record_key(plan.exam, plan.populations, plan.snapshots, plan.mounts),
            read_branch_commit(repository, plan.head),
            read_branch_commit(repository, plan.parent),
            TrialSummary(verdict.metrics, verdict.suites, verdict.reasons),
            time.monotonic() - started,
        )
        write_record(repository, record.replace(decision=verdict.step.decision))
    return verdict
