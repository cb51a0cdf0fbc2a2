"""The variables that an arm's commands get: a toolchain, what the configuration names, and nothing else."""

import os
from collections.abc import Iterable
from pathlib import Path

from gatebot.errors import GateError

# What it takes to find a compiler, an interpreter or a certificate. None of these is a secret.
TOOLCHAIN_VARIABLES = (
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


def read_toolchain_variables(checkout: Path) -> dict[str, str]:
    """Return the variables that let an arm find the user's tools, with the project's own folders taken off PATH."""
    variables = {"LANG": "C.UTF-8"}
    rustup_home = Path.home() / ".rustup"
    if rustup_home.is_dir():  # rustup would look for it in the arm's own HOME
        variables["RUSTUP_HOME"] = str(rustup_home)
    variables |= {name: os.environ[name] for name in TOOLCHAIN_VARIABLES if name in os.environ}
    folders = [folder for folder in os.get_exec_path() if not is_project_path(Path(folder), checkout)]
    variables["PATH"] = os.pathsep.join(folders)
    return variables


def is_project_path(path: Path, checkout: Path) -> bool:
    """Return whether `path` is part of the project in `checkout`, rather than of a tool that is installed there.

    Such a path would give both arms the checkout's code in place of their own.
    """
    real_path = path.resolve()
    if not path.is_absolute() or not real_path.is_relative_to(checkout):
        return False
    folders = [folder for folder in (real_path, *real_path.parents) if checkout in folder.parents]
    return not any(_is_tool_installation(folder) for folder in folders)


def _is_tool_installation(folder: Path) -> bool:
    if folder.name == "node_modules":
        return True
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


def read_named_variables(names: Iterable[str], key: str) -> dict[str, str]:
    """Return the variables that the configuration's `key` names. Raise `unset-variable` if one has no value."""
    variables = {}
    for name in names:
        value = os.environ.get(name)
        # GitHub Actions turns a secret that does not exist into an empty variable.
        if not value:
            problem = "not set" if value is None else "empty"
            raise GateError(
                "unset-variable",
                f"{key} names the variable {name}, which is {problem}.",
                "Set it where gatebot runs, or take it off the list.",
            )
        variables[name] = value
    return variables


def read_token(variable: str | None) -> str | None:
    """Return the value of the variable that `token_env` names, or None if it names none."""
    if not variable:
        return None
    return read_named_variables([variable], "token_env")[variable]
