"""Passes a confirmation between the three jobs that reserve it, run it and record it.

It travels in job outputs, which only their own job can set. The job that runs it gives only its answer and
its rounded spend, and nothing of it is uploaded.
"""

import re
from typing import NamedTuple

from gatebot.errors import GateError
from gatebot.github.actions.job import Job
from gatebot.github.actions.needs import Needs
from gatebot.model.base import Reason
from gatebot.model.confirmation import Confirmation
from gatebot.model.gateway import Account, Spend
from gatebot.model.parse import parse_document
from gatebot.policy.required_jobs import RERUN_CONFIRMATION

HEXADECIMAL = re.compile(r"(?:[0-9a-f]{2})+")


class ReserveOutput(NamedTuple):
    """What the reserve job gave out, and in which attempt of the workflow run."""

    run_attempt: str
    confirmation: Confirmation | None


def format_reservation(job: Job, confirmation: Confirmation | None) -> str:
    """Return the reserve job's `confirmation` output."""
    if confirmation is None:
        return ""
    return f"{job.run_attempt} {confirmation.model_dump_json()}"


def read_reservation(needs: Needs) -> ReserveOutput:
    """Parse the reserve job's `confirmation` output."""
    run_attempt, _, document = needs["reserve"].get_output("confirmation").partition(" ")
    if not document:
        return ReserveOutput(run_attempt, None)
    return ReserveOutput(run_attempt, parse_document(Confirmation, document.encode(), "The reservation"))


def format_outcome(confirmation: Confirmation, spend: dict[str, Spend]) -> str:
    """Return the confirm job's `confirmation` output: its answer and, after a space, any spend.

    Both are in hexadecimal: GitHub drops an output that contains a line of a secret, and a brace can be one.
    """
    documents = [confirmation, Account(spend=spend)] if spend else [confirmation]
    return " ".join(document.model_dump_json().encode().hex() for document in documents)


def read_confirmation_spend(needs: Needs) -> dict[str, Spend]:
    """Return what the confirm job says that it has sent through each gateway."""
    _, output = _split_outcome(needs)
    if not HEXADECIMAL.fullmatch(output):
        return {}
    return parse_document(Account, bytes.fromhex(output), "The confirm job's spend").spend


def read_outcome(needs: Needs, reserved: Confirmation) -> Confirmation:
    """Return the reserved confirmation with the confirm job's outcome, or raise an error if it gave none."""
    answer = _read_answer(needs)
    if answer and answer.outcome and answer.attempt == reserved.attempt:
        return reserved.replace(outcome=answer.outcome, digest=answer.digest, findings=answer.findings)
    raise GateError(
        "missing-results", "The confirm job gave no answer to this run's attempt.", RERUN_CONFIRMATION
    )


def read_confirmation_outage(needs: Needs) -> list[Reason]:
    """Return the outage that stopped the confirm job, or no reason if it did not live to name one."""
    answer = _read_answer(needs)
    outage = answer.refusal if answer else None
    if not outage:
        return []
    if outage.code == "spend-limit":  # a re-run would meet the same cap
        return [outage]
    return [outage.replace(advice=f"{outage.advice} {RERUN_CONFIRMATION}".strip())]


def _read_answer(needs: Needs) -> Confirmation | None:
    output, _ = _split_outcome(needs)
    if not HEXADECIMAL.fullmatch(output):
        return None
    return parse_document(Confirmation, bytes.fromhex(output), "The confirm job's answer")


def _split_outcome(needs: Needs) -> tuple[str, str]:
    output = needs["confirm"].get_output("confirmation") if "confirm" in needs else ""
    answer, _, spend = output.partition(" ")
    return answer, spend
