"""Reading and verifying a release artifact, offline. The signature is checked before the payload is parsed."""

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
from gatebot.model.parse import explain_invalid
from gatebot.model.release import PAYLOAD_TYPE, PREDICATE_TYPE, Envelope, Statement
from gatebot.model.verdict import Coverage
from gatebot.release.signing import decode_base64, load_public_keys, verify_signature
from gatebot.release.statement import hash_built_file
from gatebot.text import first_few, printable

MAX_ARTIFACT_BYTES = 16 * MIB
M = TypeVar("M", Envelope, Statement)


def read_artifact(path: Path) -> bytes:
    """Read an artifact's file, within the limit of size."""
    return read_bytes(path, MAX_ARTIFACT_BYTES)


def verify_artifact(
    data: bytes,
    public_pems: Sequence[bytes],
    at: datetime,
    *,
    subjects: Sequence[Path] = (),
    tree: str | None = None,
    layers: Sequence[str] = (),
) -> Statement:
    """Return the statement. Raise Blocked unless it is signed, valid at `at`, and true of all else that is given."""
    statement = authenticate_artifact(data, public_pems)
    predicate = statement.predicate
    require_in_time(predicate.created_at, predicate.valid_until, at)
    for path in subjects:
        if hash_built_file(path) not in statement.built_files():  # in-toto matches by digest alone
            raise Blocked(
                "subject-mismatch",
                f"{printable(str(path))} is not one of the built files that the artifact names.",
                "Deploy the file that was given to `gatebot release create --subject`.",
            )
    if tree is not None and tree != predicate.tree:
        raise Blocked(
            "tree-mismatch",
            f"The ref has the tree {tree}, and the tree that was evaluated is {predicate.tree}.",
            "If the base moved before the merge, get evidence on the exact tree with "
            "`gatebot gate --release PREVIOUS_TAG TAG`.",
        )
    _require_layers(predicate.coverage, layers)
    return statement


def _require_layers(coverage: Coverage, layers: Sequence[str]) -> None:
    missing = [layer for layer in dict.fromkeys(layers) if layer not in coverage.covers]
    if missing:
        covered = first_few(coverage.covers, 20) or "no declared layer"
        raise Blocked(
            "not-covered",
            f"The artifact's suites did not cover {first_few(missing, 20)}. They covered {covered}.",
            "Gate it with a suite that exercises what is missing, and lists it in `covers`.",
        )


def authenticate_artifact(data: bytes, public_pems: Sequence[bytes]) -> Statement:
    """Return the statement, whatever its age. Raise Blocked unless one of the keys signed it."""
    keys = load_public_keys(public_pems)
    artifact = _parse_artifact(data)
    if isinstance(artifact, Statement) or not artifact.signatures:
        raise Blocked(
            "unsigned-release", "The artifact is not signed.", "Sign it with `gatebot release sign`."
        )
    payload = verify_signature(artifact, keys)
    return _parse_payload(artifact.payload_type, payload)


def parse_unsigned_statement(data: bytes) -> Statement:
    """Return the statement that is to be signed. Raise Blocked if it is in an envelope already.

    Signing an envelope again would vouch for a payload that nobody checked.
    """
    artifact = _parse_artifact(data)
    if isinstance(artifact, Envelope):
        raise Blocked(
            "already-signed",
            "The artifact is signed already.",
            "To sign it with another key, make it again with `gatebot release create`.",
        )
    return artifact


def parse_unverified_statement(data: bytes) -> Statement:
    """Return what an artifact says, signed or not, without checking any signature."""
    artifact = _parse_artifact(data)
    if isinstance(artifact, Statement):
        return artifact
    return _parse_payload(artifact.payload_type, decode_base64(artifact.payload))


def _parse_artifact(data: bytes) -> Envelope | Statement:
    """Return the envelope of a signed artifact, or the statement of an unsigned one."""
    data = data.removeprefix(codecs.BOM_UTF8)
    with contextlib.suppress(ValidationError):
        return Envelope.model_validate_json(data)
    # Parsing it as whichever it was meant to be gives the useful error.
    meant_as_envelope = b'"payload' in data and b'"_type"' not in data
    if meant_as_envelope:
        return _parse_as(Envelope, data)
    return _parse_as(Statement, data)


def _parse_payload(payload_type: str, payload: bytes) -> Statement:
    if payload_type != PAYLOAD_TYPE:
        raise Blocked(
            "invalid-release", f"The envelope holds {printable(payload_type, 80)}, not {PAYLOAD_TYPE}."
        )
    return _parse_as(Statement, payload)


def _parse_as(model: type[M], data: bytes) -> M:
    try:
        return model.model_validate_json(data)
    except ValidationError as error:
        raise Blocked(
            "invalid-release",
            f"This is not a release artifact of the format {PREDICATE_TYPE}: {explain_invalid(error, model)}",
            "Make one with `gatebot release create`. If a newer gatebot wrote it, upgrade.",
        ) from error
