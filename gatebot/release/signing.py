"""DSSE signatures with Ed25519 and ECDSA keys. No message here quotes a key."""

import base64
import contextlib
import re
from collections.abc import Sequence
from datetime import datetime

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key, load_pem_public_key
from securesystemslib import dsse
from securesystemslib.exceptions import UnverifiedSignatureError
from securesystemslib.signer import CryptoSigner, Signature, SSlibKey  # type: ignore[attr-defined]

from gatebot.errors import Blocked, GateError
from gatebot.freshness.lifetime import require_in_time
from gatebot.model.release import PAYLOAD_TYPE, Envelope, Statement

KEY_TYPES = ("ed25519", "ecdsa")
KINDS = "Ed25519 or ECDSA (P-256, P-384 or P-521)"


def sign(statement: Statement, private_pem: bytes, at: datetime) -> bytes:
    """The statement in its envelope."""
    signer = _signer(private_pem)
    require_in_time(statement.predicate.created_at, statement.predicate.valid_until, at)
    envelope = dsse.Envelope(statement.to_json().encode(), PAYLOAD_TYPE, {})
    envelope.sign(signer)
    return Envelope.model_validate(envelope.to_dict()).to_json().encode()


def signed_payload(envelope: Envelope, keys: Sequence[SSlibKey]) -> bytes:
    """The payload, if one of the keys signed it."""
    payload = unbase64(envelope.payload)
    message = dsse.Envelope(payload, envelope.payload_type, {}).pae()
    # Key by key: the library's own loop needs a `keyid`, which DSSE makes optional.
    for signature in envelope.signatures:
        for key in (key for key in keys if signature.keyid in ("", key.keyid)):
            with contextlib.suppress(UnverifiedSignatureError):
                key.verify_signature(Signature(key.keyid, unbase64(signature.sig).hex()), message)
                return payload
    raise Blocked(
        "bad-signature",
        "No given key signed this artifact as it stands: it was changed, or another key signed it.",
        "If the key was rotated, give the old and the new public key.",
    )


def unbase64(text: str) -> bytes:
    """Of either alphabet, as DSSE asks."""
    try:
        return base64.b64decode(text.replace("-", "+").replace("_", "/"), validate=True)
    except ValueError as error:
        raise Blocked("invalid-release", "The envelope holds text that is not base64.") from error


def public_keys(pems: Sequence[bytes]) -> list[SSlibKey]:
    """Each text may hold several keys."""
    blocks = [block for pem in pems for block in re.split(rb"(?=-----BEGIN )", pem)[1:] or [pem]]
    return [_public_key(block, f"Key {number} of {len(blocks)}") for number, block in enumerate(blocks, 1)]


def _public_key(pem: bytes, name: str) -> SSlibKey:
    with contextlib.suppress(ValueError, UnsupportedAlgorithm):
        if (key := SSlibKey.from_crypto(load_pem_public_key(pem))).keytype in KEY_TYPES:
            return key
    raise GateError(
        "invalid-key",
        f"{name} is not an {KINDS} public key in PEM form.",
        "Make one with `openssl pkey -in private.pem -pubout -out public.pem`.",
    )


def _signer(pem: bytes) -> CryptoSigner:
    with contextlib.suppress(ValueError, TypeError, UnsupportedAlgorithm):  # TypeError: it is encrypted
        if (signer := CryptoSigner(load_pem_private_key(pem, None))).public_key.keytype in KEY_TYPES:
            return signer
    raise GateError(
        "invalid-key",
        f"The signing key is not an unencrypted {KINDS} private key in PEM form.",
        "Make one with `openssl genpkey -algorithm ed25519 -out private.pem`.",
    )
