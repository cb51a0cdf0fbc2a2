"""Keeps the keys of sealed holdouts from the processes that gatebot starts, even if they have no sandbox."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterable, Iterator

HOLDOUT_KEY_VARIABLE = "GATEBOT_HOLDOUT_KEY"
PR_SET_DUMPABLE = 4

_hidden: dict[str, str] = {}  # by variable


def read_holdout_key(variable: str) -> str:
    """Return the key in a variable, hidden or not, or "" if there is none. A pasted secret may end in a newline."""
    return _hidden.get(variable, os.environ.get(variable, "")).strip()


@contextlib.contextmanager
def hide_keys(variables: Iterable[str]) -> Iterator[None]:
    """Take the variables out of this process's environment, so that no child inherits one or finds it in /proc."""
    keys = {name: os.environ[name] for name in variables if os.environ.get(name)}
    _hidden.update(keys)
    for name in keys:
        _erase_variable(name)
    if keys and sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)  # only root can now read this process's memory
    try:
        yield
    finally:
        for name in keys:
            os.environ[name] = _hidden.pop(name)


def _erase_variable(name: str) -> None:
    """Overwrite a variable's value, and unset it. /proc and `ps` would go on showing one that is only unset."""
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    address = getenv(os.fsencode(name))
    if address:
        ctypes.memset(address, 0, len(ctypes.string_at(address)))
    del os.environ[name]
