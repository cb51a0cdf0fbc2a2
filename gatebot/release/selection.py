"""Choosing which of two releases a deployment should serve, and recording each switch between them."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from gatebot.errors import Blocked, ContentError, GateError
from gatebot.files import decode, read_bytes, write_atomically
from gatebot.model.base import Reason, digest_bytes
from gatebot.model.parse import parse_document
from gatebot.model.release import SelectionState, Statement, Transition
from gatebot.release.signing import load_public_keys
from gatebot.release.verification import authenticate_artifact, read_artifact, verify_artifact
from gatebot.text import printable


class SelectedRelease(NamedTuple):
    """The release to serve, and what became of the state file."""

    statement: Statement
    transition: Transition
    recorded: bool  # by this call, and so by no other
    state_error: Reason | None = None  # why nothing can be recorded


def select_release(
    candidate: Path, stable: Path, public_pems: Sequence[bytes], state_path: Path, at: datetime
) -> SelectedRelease:
    """Choose `candidate` while it verifies, and otherwise `stable`. Record the choice if it is a switch."""
    load_public_keys(public_pems)  # a key that does not load is no reason to fall back
    state_path = state_path.resolve()  # callers that reach it through a link share the lock
    state_path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{state_path}.lock"):
        statement, transition = _choose_release(candidate, stable, public_pems, at)
        try:
            recorded = _record_transition(state_path, transition)
        except GateError as error:
            # The choice does not depend on the state, so a deployment still gets it. The file may be anyone's.
            reason = _explain_state_error(state_path, error)
            return SelectedRelease(statement, transition, recorded=False, state_error=reason)
    return SelectedRelease(statement, transition, recorded)


def _choose_release(
    candidate: Path, stable: Path, public_pems: Sequence[bytes], at: datetime
) -> tuple[Statement, Transition]:
    candidate_digest = None
    try:
        data = read_artifact(candidate)
        candidate_digest = digest_bytes(data)
        statement = verify_artifact(data, public_pems, at)
        return statement, Transition(at=at, selected="candidate", candidate=candidate_digest)
    except GateError as error:
        cause = Reason.of(error)
    try:
        data = read_artifact(stable)
        statement = authenticate_artifact(data, public_pems)
    except GateError as error:
        raise Blocked(
            "no-release",
            f"Neither release verifies. Candidate: {cause.message} Stable: {error.message}",
            "Give a signed artifact as --stable. It may be of any age.",
        ) from error
    transition = Transition(
        at=at, selected="stable", candidate=candidate_digest, stable=digest_bytes(data), cause=cause
    )
    return statement, transition


def _record_transition(path: Path, transition: Transition) -> bool:
    """Append `transition` to the state file if it is a switch, and return whether it was."""
    state = _read_state(path)
    last = state.transitions[-1] if state.transitions else None
    if _identify_fallback(last) == _identify_fallback(transition):
        return False
    new_state = state.replace(transitions=[*state.transitions, transition])
    write_atomically(path, new_state.to_json())
    return True


def _read_state(path: Path) -> SelectionState:
    """Read the state file. A missing or blank one has no transitions."""
    if not path.exists():
        return SelectionState()
    text = decode(read_bytes(path), str(path))
    if not text.strip():
        return SelectionState()
    return parse_document(SelectionState, text.encode(), str(path))


def _identify_fallback(transition: Transition | None) -> tuple[str | None, str | None] | None:
    """Return the digests of the file that failed and of the one served instead, or None if there is no fallback.

    Serving a candidate is the usual state, whichever candidate it is.
    """
    if transition is None or transition.selected == "candidate":
        return None
    return transition.candidate, transition.stable


def _explain_state_error(path: Path, error: GateError) -> Reason:
    detail = error.detail if isinstance(error, ContentError) else error.message
    return Reason(
        code="invalid-document",
        message=f"The state file {printable(str(path))} does not load, so nothing is recorded. {detail}",
        advice="It was left as it is. Repair it, or move it away to start a new one.",
    )
