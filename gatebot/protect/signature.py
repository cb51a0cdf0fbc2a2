"""Finds who SSH-signed a commit. It runs ssh-keygen itself, so no git or gpg setting can change the answer."""

import re
import subprocess
import tempfile
from pathlib import Path

from gatebot.errors import GateError

# A header goes on in the lines that start with a space.
_SIGNATURE_HEADER = re.compile(rb"^gpgsig(?:-sha256)? (.*\n(?: .*\n)*)", re.MULTILINE)


def split_signature(commit: bytes) -> tuple[bytes, bytes | None]:
    """Split a raw commit into what was signed and the signature, if it has one."""
    headers, _, message = commit.partition(b"\n\n")
    headers += b"\n"
    match = _SIGNATURE_HEADER.search(headers)
    if not match:
        return commit, None
    payload = _SIGNATURE_HEADER.sub(b"", headers) + b"\n" + message
    signature = match[1].replace(b"\n ", b"\n")
    return payload, signature


def is_ssh_signature(signature: bytes) -> bool:
    """Return whether an SSH key made the signature, rather than a GPG or X.509 key."""
    return signature.startswith(b"-----BEGIN SSH SIGNATURE-----")


def find_signer(payload: bytes, signature: bytes, signers: str) -> str | None:
    """Return the principal in `signers` whose key made the signature.

    A key must be valid now. git asks about the commit's date instead, which its author chooses.
    """
    with tempfile.TemporaryDirectory(prefix="gatebot-") as folder:
        Path(folder, "signers").write_bytes(signers.replace("\r\n", "\n").encode() + b"\n")
        Path(folder, "signature").write_bytes(signature)
        for line in _run_ssh_keygen(folder, b"", "find-principals").stdout.splitlines():
            principal = line.decode(errors="replace")
            verified = _run_ssh_keygen(folder, payload, "verify", "-n", "git", "-I", principal)
            if verified.returncode == 0:
                return principal
    return None


def _run_ssh_keygen(folder: str, stdin: bytes, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    command = ["ssh-keygen", "-Y", *arguments, "-f", "signers", "-s", "signature"]
    try:
        return subprocess.run(command, cwd=folder, input=stdin, capture_output=True)
    except FileNotFoundError as error:
        raise GateError(
            "missing-program",
            "Checking a signed approval needs ssh-keygen, which is not on PATH.",
            "Install the OpenSSH client.",
        ) from error
