"""Measuring each commit of a branch under the base's exam, with what `try` has recorded in place of a run."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gatebot.arm.trees import ArmSpec
from gatebot.confirmation.ledger_branch import open_ledger
from gatebot.confirmation.ledger_queries import list_confirmed_gains
from gatebot.errors import GateError, GraderOutage
from gatebot.exam.cases import compute_population
from gatebot.exam.loader import load_exam
from gatebot.git import Repository
from gatebot.git.first_parents import BranchCommit, find_fork_point, list_branch_commits, read_branch_commit
from gatebot.judge.summary import TrialSummary, summarise_trial
from gatebot.judge.terms import Terms, build_watching_terms, relax_for_step
from gatebot.loop.records import compute_record_key, make_record, read_records, write_record
from gatebot.loop.totals import compute_totals
from gatebot.model.base import Reason
from gatebot.model.case import Case
from gatebot.model.config import Config
from gatebot.model.history import DiscardedTry, History, HistoryStep, HistoryTotal, StepRecord
from gatebot.model.plan import new_seed
from gatebot.model.suite import Suite
from gatebot.protect.exam_digest import compute_exam_digest
from gatebot.protect.new_files import find_rule_on_branch
from gatebot.run.experiment import Conditions, Experiment
from gatebot.run.one_commit import load_policy_with_suites, make_conditions
from gatebot.run.round_loop import RoundLoop, open_round_loop
from gatebot.snapshot.mounts import digest_mounts
from gatebot.text import Announce, storable

# What stops one commit from being exported, and says nothing about the others.
UNUSABLE_TREE = ("invalid-tree", "missing-submodule", "missing-lfs-object")


def build_history(
    repository: Repository, base_ref: str, head_ref: str, folder: Path, announce: Announce, *, use_cache: bool
) -> History:
    """Measure each first-parent commit after the base. Logs go into `folder`."""
    base = repository.resolve(base_ref)
    head = repository.resolve(head_ref)
    policy = load_policy_with_suites(repository, base)
    commits = list_branch_commits(repository, head, base)
    start = read_branch_commit(repository, _find_start(repository, base, head, commits))
    conditions = make_conditions(repository, base, policy, policy.config.suites, folder)
    with open_round_loop(replace(conditions, use_cache=use_cache)) as loop:
        walk = _BranchWalk(loop, start, announce)
        steps = [
            walk.take_step(commit, f"step {number} of {len(commits)}")
            for number, commit in enumerate(commits, 1)
        ]

    totals = compute_totals(policy.config, steps)
    notes = []
    try:
        totals = _add_confirmed_gains(repository, policy.config, commits, totals)
    except GateError as error:  # the steps are worth showing without it
        notes.append(f"No confirmed gain is shown. {error.message}")
    return History(
        status="pass",
        reasons=[],
        base=base,
        head=head,
        steps=steps,
        discarded=_list_discarded(walk.tries, [start, *commits]),
        totals=totals,
        measured_now=walk.measured,
        notes=notes,
    )


def _find_start(repository: Repository, base: str, head: str, commits: Sequence[BranchCommit]) -> str:
    """Return the commit that the branch's first step builds on."""
    if not commits:
        return find_fork_point(repository, base, head)
    if commits[0].parents:
        return commits[0].parents[0]
    if repository.shallow:
        raise GateError(
            "shallow-clone",
            "This shallow clone lacks the start of the branch.",
            "Run `git fetch --unshallow`.",
        )
    raise GateError(
        "unrelated-history", "The head does not branch from the base.", "Give the branch that it started on."
    )


class _BranchWalk:
    """Goes along a branch, and compares each commit with the last one that ran."""

    def __init__(self, loop: RoundLoop, start: BranchCommit, announce: Announce) -> None:
        conditions = loop.conditions
        suites = conditions.policy.config.suites
        exam = load_exam(conditions.repository, conditions.exam_commit, suites)
        self._loop = loop
        self._repository = conditions.repository
        self._announce = announce
        self._cases = {name: sides.visible for name, sides in exam.items()}
        self._key = compute_record_key(
            compute_exam_digest(conditions.repository, conditions.exam_commit, conditions.policy),
            {name: compute_population(cases) for name, cases in self._cases.items()},
            conditions.snapshots,
            digest_mounts(conditions.policy.config.sandbox.mounts, use_cache=conditions.use_cache),
        )
        records = [each for each in read_records(self._repository, announce) if each.exam == self._key.exam]
        self.tries = [each for each in records if each.decision]
        self.measured = 0
        # By the two trees, so that a commit that was reworded still has its record. The newest wins.
        self._decisions = {(each.against_tree, each.tree): each for each in self.tries}
        reusable = [each for each in records if each.is_complete and each.conditions == self._key.conditions]
        self._reusable = {(each.against_tree, each.tree): each for each in reusable if conditions.use_cache}
        self._parent = start
        self._last_that_ran = start

    def take_step(self, commit: BranchCommit, label: str) -> HistoryStep:
        """Return what the next commit did."""
        against = self._last_that_ran
        record = self._reusable.get((against.tree, commit.tree)) or self._measure(against, commit, label)
        tried = self._decisions.get((self._parent.tree, commit.tree))
        crashed = record.failed == "candidate"
        step = HistoryStep(
            commit=commit.oid,
            subject=commit.subject,
            against=against.oid,
            protected=_list_protected_paths(self._loop.conditions, commit),
            crashed=crashed,
            decision=tried.decision if tried else None,
            reasons=record.reasons,
            metrics=record.metrics,
            seconds=record.seconds,
        )
        finished = commit if crashed else against
        if finished.oid != self._loop.conditions.base.tree:
            self._loop.remove_arm(ArmSpec("finished", finished.oid))
        self._parent = commit
        self._last_that_ran = against if crashed else commit
        return step

    def _measure(self, against: BranchCommit, commit: BranchCommit, label: str) -> StepRecord:
        started = time.monotonic()
        suites = self._loop.conditions.policy.config.suites
        terms = [_build_terms(name, suites[name], cases) for name, cases in self._cases.items()]
        experiment = Experiment(
            arms=[ArmSpec("base", against.oid), ArmSpec("candidate", commit.oid)],
            cases=self._cases,
            seed=new_seed(),
            logs=self._loop.conditions.folder / "logs",
            announce=lambda activity: self._announce(f"{label}: {activity}"),
            log_prefix=f"{commit.oid[:12]}/",
            recall="any",
            keeps_outputs=True,  # `try` may be given these passes from the cache
        )
        self.measured += 1
        try:
            summary = summarise_trial(self._loop.run_in_memory(experiment, terms).trial)
        except GateError as error:
            if error.code not in UNUSABLE_TREE and not isinstance(error, GraderOutage):
                raise
            unusable = TrialSummary([], [], [Reason.of(error)])
            return make_record(self._key, commit, against, unusable, 0.0).replace(failed="candidate")
        record = make_record(self._key, commit, against, summary, time.monotonic() - started)
        if not record.failed:  # a crash may not happen again
            write_record(self._repository, record)
        return record


def _build_terms(name: str, suite: Suite, cases: Sequence[Case]) -> Terms:
    """Return the terms of `try`, with nothing asked, so that every suite gets its rounds."""
    return relax_for_step(build_watching_terms(name, suite, [case.id for case in cases] or None), suite)


def _list_protected_paths(conditions: Conditions, commit: BranchCommit) -> list[str]:
    repository = conditions.repository
    return [
        storable(change.path)
        for change in repository.list_changes(commit.parents[0], commit.oid)
        if find_rule_on_branch(repository, conditions.policy, conditions.exam_commit, change)
    ]


def _list_discarded(tries: Sequence[StepRecord], line: Sequence[BranchCommit]) -> list[DiscardedTry]:
    """List the tries that built on one of these commits, and are not the next one."""
    places = {commit.tree: place for place, commit in enumerate(line)}
    on_branch = {(parent.tree, commit.tree) for parent, commit in itertools.pairwise(line)}
    discarded = [
        DiscardedTry(
            commit=each.commit,
            subject=each.subject,
            after=places[each.against_tree],
            reasons=each.reasons,
            metrics=each.metrics,
            seconds=each.seconds,
        )
        for each in tries
        if each.against_tree in places and (each.against_tree, each.tree) not in on_branch
    ]
    return sorted(discarded, key=lambda each: each.after)


def _add_confirmed_gains(
    repository: Repository, config: Config, commits: Sequence[BranchCommit], totals: list[HistoryTotal]
) -> list[HistoryTotal]:
    """Return the totals, each with the ledger's figure for the newest of the commits that was confirmed."""
    if not config.confirm:
        return totals
    gains = list_confirmed_gains(open_ledger(repository, config.confirm.branch).entries)
    by_label = {total.label: total for total in totals}
    for commit in commits:
        for gain in gains:
            if gain.label in by_label and (gain.head == commit.oid or gain.tree == commit.tree):
                by_label[gain.label] = by_label[gain.label].replace(
                    confirmed_at=commit.oid, holdout=gain.holdout
                )
    return list(by_label.values())
