"""What the round loop is asked to run."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from gatebot.arm.trees import ArmSpec
from gatebot.gateway.budget import Budget
from gatebot.git import Repository
from gatebot.model.case import Case
from gatebot.model.plan import MAX_SEED
from gatebot.protect.policy import Policy
from gatebot.run_folder import RunFolder
from gatebot.text import Announce

# Which remembered passes may stand in for a run. `repeated`: those of a tree that has given the same scores twice.
# `any`: also a tree's only pass, if the arm that it is compared with has repeated itself.
Recall = Literal["none", "repeated", "any"]


@dataclass(frozen=True)
class Conditions:
    """What stays the same for every arm and every pass of a run."""

    repository: Repository
    exam_commit: str  # where the configuration and the exam come from
    policy: Policy
    base: ArmSpec  # graders run in its tree
    snapshots: Mapping[str, str]  # the digest of each replica's snapshot
    folder: Path  # the run's own files, which no arm may see
    withheld: Collection[str] = ()  # variables that are not passed through, whatever `env` says
    use_cache: bool = True  # whether anything that an earlier run built or measured may be used
    holdout_logs: Path | None = None  # a private folder for the logs of a confirmation


@dataclass(frozen=True)
class Experiment:
    """Which arms to run on which cases."""

    arms: Sequence[ArmSpec]  # the first is the one that the others are compared with
    cases: Mapping[str, Sequence[Case]]  # for each suite to run; empty where the first pass names them
    seed: int
    logs: Path
    announce: Announce
    log_prefix: str = ""  # a folder in `logs`, where several experiments share it
    recall: Recall | None = None  # None: its passes are not remembered either, as a holdout's must not be
    resume_in: RunFolder | None = None  # keeps what an outage leaves unfinished. Never for a holdout
    keeps_outputs: bool = False  # for the report, where a suite allows it. Never for a holdout
    budget: Budget = field(default_factory=Budget)  # what it may spend through gateways


class RoundChance(NamedTuple):
    """All that is random in a round. It follows from the experiment's seed alone."""

    first_arm: int  # the arms take their turns from this one on, counted round and round
    seed: int


def draw_round(seed: int, suite: str, number: int) -> RoundChance:
    bits = hashlib.sha256(f"{seed}/{suite}/{number}".encode()).digest()
    return RoundChance(bits[0] + 1, int.from_bytes(bits[1:5]) & MAX_SEED)
