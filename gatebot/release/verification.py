"""Opening a release artifact, offline. The signature is checked before the payload is parsed."""

import codecs
import contextlib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from gatebot.errors import Blocked
from gatebot.files import MIB, read_bytes
from gatebot.freshness.lifetime import require_in_time
from gatebot.git import Repository
from gatebot.model.parse import explain
from gatebot.model.release import PAYLOAD_TYPE, PREDICATE_TYPE, Envelope, Statement
from gatebot.release.signing import public_keys, signed_payload, unbase64
from gatebot.release.statement import file_sha256
from gatebot.text import printable

MAX_ARTIFACT_BYTES = 16 * MIB
M = TypeVar("M", Envelope, Statement)


def verify(
    data: bytes,
    public_pems: Sequence[bytes],
    at: datetime,
    *,
    subjects: Sequence[Path] = (),
    tree: str | None = None,
) -> Statement:
    """Raises Blocked unless the artifact is signed, in time, and about these built files and this tree."""
    statement = authenticate(data, public_pems)
    predicate = statement.predicate
    require_in_time(predicate.created_at, predicate.valid_until, at)
    for path in subjects:
        if file_sha256(path) not in statement.built_files():  # in-toto matches by digest alone
            raise Blocked(
                "subject-mismatch",
                f"{printable(str(path))} is not one of the built files that the artifact names.",
                "Deploy the file that was given to `gatebot release create --subject`.",
            )
    if tree not in (None, predicate.tree):
        raise Blocked(
            "tree-mismatch",
            f"The ref has the tree {tree}, and the tree that was evaluated is {predicate.tree}.",
            "If the base moved before the merge, get evidence on the exact tree with "
            "`gatebot gate --release PREVIOUS_TAG TAG`.",
        )
    return statement


def authenticate(data: bytes, public_pems: Sequence[bytes]) -> Statement:
    """The statement that one of the keys signed, whatever its age."""
    keys = public_keys(public_pems)
    envelope = _opened(data)
    if isinstance(envelope, Statement) or not envelope.signatures:
        raise Blocked(
            "unsigned-release", "The artifact is not signed.", "Sign it with `gatebot release sign`."
        )
    return _statement(envelope, signed_payload(envelope, keys))


def unsigned_statement(data: bytes) -> Statement:
    """What is to be signed. Signing an envelope again would vouch for a payload that nobody checked."""
    if isinstance(opened := _opened(data), Envelope):
        raise Blocked(
            "already-signed",
            "The artifact is signed already.",
            "To sign it with another key, make it again with `gatebot release create`.",
        )
    return opened


def claimed_statement(data: bytes) -> Statement:
    """What an artifact says, signed or not. Nothing is authenticated."""
    opened = _opened(data)
    return opened if isinstance(opened, Statement) else _statement(opened, unbase64(opened.payload))


def read_artifact(path: Path) -> bytes:
    return read_bytes(path, MAX_ARTIFACT_BYTES)


def tree_of(repository: Repository, ref: str) -> str:
    return repository.git("rev-parse", f"{repository.resolve(ref)}^{{tree}}").stdout.decode().strip()


def _opened(data: bytes) -> Envelope | Statement:
    data = data.removeprefix(codecs.BOM_UTF8)
    with contextlib.suppress(ValidationError):
        return Envelope.model_validate_json(data)
    # Whichever it was meant to be gives the useful complaint.
    return (
        _parsed(Envelope, data)
        if b'"payload' in data and b'"_type"' not in data
        else _parsed(Statement, data)
    )


def _statement(envelope: Envelope, payload: bytes) -> Statement:
    if envelope.payload_type != PAYLOAD_TYPE:
        raise Blocked(
            "invalid-release",
            f"The envelope holds {printable(envelope.payload_type, 80)}, not {PAYLOAD_TYPE}.",
        )
    return _parsed(Statement, payload)


def _parsed(model: type[M], data: bytes) -> M:
    try:
        return model.model_validate_json(data)
    except ValidationError as error:
        raise Blocked(
            "invalid-release",
            f"This is not a release artifact of the format {PREDICATE_TYPE}: {explain(error, model)}",
            "Make one with `gatebot release create`. If a newer gatebot wrote it, upgrade.",
        ) from error
