"""Which of two releases a deployment should serve."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from gatebot.errors import Blocked, GateError
from gatebot.files import decode, read_bytes, write_atomically
from gatebot.model.base import Reason, digest_bytes
from gatebot.model.parse import parse_document
from gatebot.model.release import SelectionState, Statement, Transition
from gatebot.release.signing import public_keys
from gatebot.release.verification import authenticate, read_artifact, verify
from gatebot.text import printable


class Selection(NamedTuple):
    statement: Statement
    transition: Transition
    recorded: bool  # by this call, and so by no other
    state_error: Reason | None = None  # why nothing can be recorded


def select(
    candidate: Path, stable: Path, public_pems: Sequence[bytes], state: Path, at: datetime
) -> Selection:
    public_keys(public_pems)  # a key that does not load is no reason to fall back
    state = state.resolve()  # callers that reach it through a link share the lock
    state.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{state}.lock"):
        statement, transition = _choose(candidate, stable, public_pems, at)
        try:
            return Selection(statement, transition, _record(state, transition))
        except GateError as error:
            # The choice does not depend on the state, so a deployment still gets it. The file may be anyone's.
            fault = Reason(
                code="invalid-document",
                message=f"The state file {printable(str(state))} does not load, so nothing is recorded. "
                + error.message.removeprefix(f"{state}: "),
                advice="It was left as it is. Repair it, or move it away to start a new one.",
            )
            return Selection(statement, transition, False, fault)


def _choose(
    candidate: Path, stable: Path, public_pems: Sequence[bytes], at: datetime
) -> tuple[Statement, Transition]:
    digest = None
    try:
        data = read_artifact(candidate)
        digest = digest_bytes(data)
        return verify(data, public_pems, at), Transition(at=at, selected="candidate", candidate=digest)
    except GateError as error:
        cause = Reason.of(error)
    try:
        data = read_artifact(stable)
        statement = authenticate(data, public_pems)
    except GateError as error:
        raise Blocked(
            "no-release",
            f"Neither release verifies. Candidate: {cause.message} Stable: {error.message}",
            "Give a signed artifact as --stable. It may be of any age.",
        ) from error
    return statement, Transition(
        at=at, selected="stable", candidate=digest, stable=digest_bytes(data), cause=cause
    )


def _record(path: Path, now: Transition) -> bool:
    text = decode(read_bytes(path), str(path)) if path.exists() else ""
    state = parse_document(SelectionState, text.encode(), str(path)) if text.strip() else SelectionState()
    last = state.transitions[-1] if state.transitions else None
    if _fallback(last) == _fallback(now):
        return False
    write_atomically(path, state.replace(transitions=[*state.transitions, now]).to_json())
    return True


def _fallback(transition: Transition | None) -> tuple[str | None, str | None] | None:
    """From which file to which. Serving a candidate is the usual state, whichever candidate it is."""
    return (
        (transition.candidate, transition.stable) if transition and transition.selected == "stable" else None
    )
