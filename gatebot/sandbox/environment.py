"""The variables that an arm's commands get: a toolchain, what the configuration names, and nothing else."""

import os
from collections.abc import Iterable
from pathlib import Path

from gatebot.errors import GateError

# What it takes to find a compiler, an interpreter or a certificate. None of these holds a secret.
TOOLCHAIN = (
    "JAVA_HOME",
    "LANG",
    "LC_ALL",
    "LD_LIBRARY_PATH",
    "PYENV_VERSION",
    "RUSTUP_HOME",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "TZ",
)


def toolchain(checkout: Path) -> dict[str, str]:
    found = {"LANG": "C.UTF-8"}
    if (rustup := Path.home() / ".rustup").is_dir():  # rustup would look for it in the arm's own HOME
        found["RUSTUP_HOME"] = str(rustup)
    found |= {name: os.environ[name] for name in TOOLCHAIN if name in os.environ}
    path = [folder for folder in os.get_exec_path() if not is_checkouts_own(Path(folder), checkout)]
    return found | {"PATH": os.pathsep.join(path)}


def is_checkouts_own(path: Path, checkout: Path) -> bool:
    """Whether a path is the project's own, and so the same for both arms, rather than a tool installed there."""
    real = path.resolve()
    if not path.is_absolute() or not real.is_relative_to(checkout):
        return False
    folders = [folder for folder in (real, *real.parents) if checkout in folder.parents]
    marks = ("pyvenv.cfg", "conda-meta")
    return not any(f.name == "node_modules" or any((f / mark).exists() for mark in marks) for f in folders)


def passed_through(names: Iterable[str], key: str) -> dict[str, str]:
    for name in names:
        # GitHub Actions turns a secret that does not exist into an empty variable.
        if not os.environ.get(name):
            raise GateError(
                "unset-variable",
                f"{key} names the variable {name}, which is {'empty' if name in os.environ else 'not set'}.",
                "Set it where gatebot runs, or take it off the list.",
            )
    return {name: os.environ[name] for name in names}


def token_from(variable: str | None) -> str | None:
    return passed_through([variable], "token_env")[variable] if variable else None
