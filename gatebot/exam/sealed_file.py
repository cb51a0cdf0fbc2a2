"""Reads, encrypts and decrypts a holdout that is sealed into the repository. No error names a case."""

import base64
import codecs
import json
import os
import secrets
from typing import TYPE_CHECKING

from gatebot.errors import ContentError, FileError, GateError
from gatebot.exam.cases import apply_qrels, parse_cases
from gatebot.git import Repository
from gatebot.model.case import Case
from gatebot.model.confirmation import Sealed
from gatebot.model.parse import parse_document
from gatebot.model.sealed import SealedContent, SealedFile
from gatebot.sandbox.holdout_keys import read_holdout_key
from gatebot.text import printable

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

SCRYPT_COST = 2**17  # part of the format
RESTORE_ADVICE = "Restore it from git. Only `gatebot split seal` can change it."


def load_sealed_file(repository: Repository, tree: str, path: str) -> SealedFile:
    """Return a committed sealed file. This needs no key."""
    data = repository.read(tree, path)
    if data is None:
        raise GateError(
            "no-cases",
            f"The sealed holdout {printable(path)} is not in the commit.",
            "Write it with `gatebot split seal`, and commit it.",
        )
    return parse_sealed_file(data, printable(path))


def parse_sealed_file(data: bytes, name: str) -> SealedFile:
    """Read a sealed file, and raise if it is damaged. Line endings and spacing do not matter."""
    if data.startswith(b"version https://git-lfs"):
        raise FileError("invalid-cases", name, "is stored in Git LFS", "Commit it as an ordinary file.")
    try:
        sealed = parse_document(SealedFile, data.removeprefix(codecs.BOM_UTF8), name)
    except ContentError:  # its message may quote the file, which could be plain cases
        problem = "is not a sealed holdout, or was changed after it was sealed"
        raise FileError("holdout-mismatch", name, problem, RESTORE_ADVICE) from None
    if sealed.checksum != sealed.compute_checksum():
        raise FileError("holdout-mismatch", name, "was changed after it was sealed", RESTORE_ADVICE)
    return sealed


def format_holdout_line(source: str, key_env: str) -> str:
    """Return the line of gatebot.toml that gives a suite a sealed file."""
    return f'holdout = {{ source = {json.dumps(source, ensure_ascii=False)}, key_env = "{key_env}" }}'


def open_sealed_file(sealed: SealedFile, holdout: Sealed) -> SealedContent:
    """Decrypt a suite's sealed file with the key that its `key_env` names."""
    assert holdout.key_env
    name = printable(holdout.source)
    key = read_holdout_key(holdout.key_env)
    if not key:
        raise GateError(
            "unset-variable",
            f"{holdout.key_env} is unset or empty, so {name} cannot be opened.",
            "Set it where the holdout runs. In a workflow that is a secret of the confirm job.",
        )
    return decrypt(sealed, key, name, holdout.key_env)


def encrypt(content: SealedContent, key: str, marks: list[str], in_history: int) -> SealedFile:
    """Return the content as a sealed file, with a new salt and nonce."""
    sealed = SealedFile(
        in_history=in_history,
        marks=marks,
        salt=secrets.token_hex(16),
        nonce=secrets.token_hex(12),
        ciphertext="",
        checksum="",
    )
    ciphertext = _derive_cipher(key, sealed.salt).encrypt(
        bytes.fromhex(sealed.nonce), content.model_dump_json().encode(), sealed.digest_header().encode()
    )
    sealed = sealed.replace(ciphertext=base64.b64encode(ciphertext).decode())
    return sealed.replace(checksum=sealed.compute_checksum())


def decrypt(sealed: SealedFile, key: str, name: str, variable: str) -> SealedContent:
    """Return what a sealed file holds. `name` and `variable` say in an error where the file and key came from."""
    from cryptography.exceptions import InvalidTag

    try:
        plaintext = _derive_cipher(key, sealed.salt).decrypt(
            bytes.fromhex(sealed.nonce), base64.b64decode(sealed.ciphertext), sealed.digest_header().encode()
        )
    except (InvalidTag, ValueError):
        raise GateError(
            "holdout-mismatch",
            f"The key in {variable} does not open {name}: it is the wrong key, or the file was changed.",
            "Set the key that the file was sealed with.",
        ) from None
    return SealedContent.model_validate_json(plaintext)


def _derive_cipher(key: str, salt: str) -> "AESGCM":
    """Return the cipher for a key. Anyone can try keys on the file, so each try costs 128 MiB and some time."""
    # Imported here, since most commands that read the file never open it.
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM
    from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

    return AESGCM(Scrypt(bytes.fromhex(salt), length=32, n=SCRYPT_COST, r=8, p=1).derive(os.fsencode(key)))


def list_sealed_cases(content: SealedContent, *, with_qrels: bool = False) -> list[Case]:
    """Return the cases of a sealed file. With `with_qrels`, each has its sealed grades as `expected`."""
    cases = parse_cases("\n".join(content.lines).encode(), "The holdout") if content.lines else []
    if with_qrels and content.qrels:
        return apply_qrels(cases, content.qrels)
    return cases
