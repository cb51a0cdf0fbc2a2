"""Making and checking DSSE signatures with Ed25519 and ECDSA keys. No message here quotes a key."""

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
KEY_TYPES_IN_WORDS = "Ed25519 or ECDSA (P-256, P-384 or P-521)"


def sign_statement(statement: Statement, private_pem: bytes, at: datetime) -> bytes:
    """Return the statement in a signed envelope, as JSON. Raise Blocked unless it is valid at `at`."""
    signer = _load_signer(private_pem)
    require_in_time(statement.predicate.created_at, statement.predicate.valid_until, at)
    envelope = dsse.Envelope(statement.to_json().encode(), PAYLOAD_TYPE, {})
    envelope.sign(signer)
    return Envelope.model_validate(envelope.to_dict()).to_json().encode()


def verify_signature(envelope: Envelope, keys: Sequence[SSlibKey]) -> bytes:
    """Return the envelope's payload. Raise Blocked unless one of `keys` signed it."""
    payload = decode_base64(envelope.payload)
    signed_bytes = dsse.Envelope(payload, envelope.payload_type, {}).pae()
    # Key by key: the library's own loop needs a `keyid`, which DSSE makes optional.
    for signature in envelope.signatures:
        for key in keys:
            if signature.keyid in ("", key.keyid) and _is_signed_by(key, signature.sig, signed_bytes):
                return payload
    raise Blocked(
        "bad-signature",
        "No given key signed this artifact as it stands: it was changed, or another key signed it.",
        "If the key was rotated, give the old and the new public key.",
    )


def decode_base64(text: str) -> bytes:
    """Decode base64 of either alphabet, as DSSE asks."""
    try:
        return base64.b64decode(text.replace("-", "+").replace("_", "/"), validate=True)
    except ValueError as error:
        raise Blocked("invalid-release", "The envelope holds text that is not base64.") from error


def load_public_keys(pems: Sequence[bytes]) -> list[SSlibKey]:
    """Return the public keys in these PEM texts, each of which may have several."""
    blocks = []
    for pem in pems:
        _preamble, *pem_blocks = re.split(rb"(?=-----BEGIN )", pem)
        blocks += pem_blocks or [pem]  # a text without a block is reported as a bad key, not skipped
    return [
        _load_public_key(block, f"Key {number} of {len(blocks)}") for number, block in enumerate(blocks, 1)
    ]


def _is_signed_by(key: SSlibKey, signature: str, signed_bytes: bytes) -> bool:
    try:
        key.verify_signature(Signature(key.keyid, decode_base64(signature).hex()), signed_bytes)
    except UnverifiedSignatureError:
        return False
    return True


def _load_public_key(pem: bytes, name: str) -> SSlibKey:
    with contextlib.suppress(ValueError, UnsupportedAlgorithm):
        key = SSlibKey.from_crypto(load_pem_public_key(pem))
        if key.keytype in KEY_TYPES:
            return key
    raise GateError(
        "invalid-key",
        f"{name} is not an {KEY_TYPES_IN_WORDS} public key in PEM form.",
        "Make one with `openssl pkey -in private.pem -pubout -out public.pem`.",
    )


def _load_signer(pem: bytes) -> CryptoSigner:
    with contextlib.suppress(ValueError, TypeError, UnsupportedAlgorithm):  # TypeError: it is encrypted
        signer = CryptoSigner(load_pem_private_key(pem, password=None))
        if signer.public_key.keytype in KEY_TYPES:
            return signer
    raise GateError(
        "invalid-key",
        f"The signing key is not an unencrypted {KEY_TYPES_IN_WORDS} private key in PEM form.",
        "Make one with `openssl genpkey -algorithm ed25519 -out private.pem`.",
    )
