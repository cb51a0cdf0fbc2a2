"""Going on from a round that an outage stopped, without giving an arm a second try.

A finished pass is kept, even one that failed. So are an arm's answers, which are only graded again. An arm that was
stopped before it had answered must start again, with the same seed, and a candidate may do so only a few times.
"""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from gatebot.errors import GateError, GraderOutage, Outage
from gatebot.formats.rows import CaseTexts, Row
from gatebot.gateway.kept_replies import read_replies, write_replies
from gatebot.gateway.sharing import Role, RoundReplies, open_round_replies
from gatebot.judge.replay import Slot
from gatebot.model.base import Reason
from gatebot.model.results import Pass
from gatebot.model.stopped import StoppedRound
from gatebot.run_folder import RunFolder
from gatebot.text import printable

MAX_RESTARTS = 3  # of the candidate, in all the rounds of one shard


@dataclass
class RoundProgress:
    """What is done of one round. The runner adds to it as it goes."""

    passes: dict[str, Pass] = field(default_factory=dict)
    answers: dict[str, list[Row]] = field(default_factory=dict)  # of an arm whose pass is yet to be graded
    sandboxed: bool = True
    restarts: int = 0
    replies: RoundReplies | None = None  # from models
    seconds: dict[str, float] = field(default_factory=dict)  # that each arm took. An outage loses them

    def finish(self, arm: str, result: Pass) -> None:
        self.passes[arm] = result
        self.answers.pop(arm, None)


def load_progress(folder: RunFolder, slot: Slot) -> RoundProgress:
    """Return what was kept of a round. Raise if the candidate has been started again too often."""
    stopped = folder.read_stopped_round(slot)
    if not stopped:
        return RoundProgress()
    if stopped.cause and _count_restarts(folder, slot.shard) > MAX_RESTARTS:
        raise GateError(stopped.cause.code, stopped.cause.message, stopped.cause.advice)
    answers = {arm: [_restore_row(row) for row in json.loads(text)] for arm, text in stopped.answers.items()}
    return RoundProgress(dict(stopped.passes), answers, stopped.sandboxed, stopped.restarts)


def save_progress(folder: RunFolder, slot: Slot, progress: RoundProgress, outage: Outage) -> Outage:
    """Keep what is done of a round. Return the outage, with advice on how to go on."""
    earlier = folder.read_stopped_round(slot)
    restarts = _count_restarts(folder, slot.shard) + progress.restarts - (earlier.restarts if earlier else 0)
    next_step = f"`gatebot run {printable(str(folder.path))}` goes on from this pass."
    if restarts > MAX_RESTARTS:
        next_step = f"Plan a new run: the candidate may start again only {MAX_RESTARTS} times in one."
    if outage.code == "spend-limit":
        next_step = ""  # going on would meet the same cap
    advised = Outage(outage.code, outage.message, f"{outage.advice} {next_step}".strip())
    answers = {
        arm: json.dumps([asdict(row) for row in rows], default=list) for arm, rows in progress.answers.items()
    }
    stopped = StoppedRound(
        plan=folder.plan_digest(),
        cause=Reason.of(advised),
        sandboxed=progress.sandboxed,
        passes=progress.passes,
        answers=answers,
        restarts=progress.restarts,
    )
    folder.write_stopped_round(slot, stopped)
    return advised


@contextlib.contextmanager
def open_resumable_replies(folder: RunFolder | None, slot: Slot) -> Iterator[RoundReplies]:
    """Yield a round's replies from models, and keep them in `folder` through an outage.

    Without a folder, as for a holdout, they never leave memory.
    """
    with open_round_replies(on_disk=bool(folder)) as replies:
        if not folder:
            yield replies
            return
        path = folder.locate_stopped_replies(slot)
        if path.exists():
            read_replies(path, replies)
        try:
            yield replies
        except Outage as outage:
            # A grader that crashed on a reply would crash on it again.
            roles: list[Role] = ["arm"] if isinstance(outage, GraderOutage) else ["arm", "grader"]
            with contextlib.suppress(OSError):  # the outage may be a full disk
                write_replies(path, replies, roles)
            raise
        path.unlink(missing_ok=True)


def discard_progress(folder: RunFolder, slot: Slot) -> None:
    """Drop what was kept of a round that is now stored whole."""
    stopped = folder.read_stopped_round(slot)
    if stopped:
        folder.write_stopped_round(slot, StoppedRound(plan=stopped.plan, restarts=stopped.restarts))


def _restore_row(stored: dict[str, Any]) -> Row:
    row = Row(**stored)
    if row.texts:
        row.texts = CaseTexts(*row.texts)  # JSON has it as a list
    return row


def _count_restarts(folder: RunFolder, shard: int) -> int:
    return sum(stopped.restarts for stopped in folder.list_stopped_rounds(shard))
