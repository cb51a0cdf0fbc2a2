"""Starting up under a limit on address space, as `ulimit -v` sets."""

import contextlib
import ctypes
import os
import resource

from gatebot.errors import GateError

LEAST_MIB = 300
M_ARENA_MAX = -8


def fit_memory_limit() -> None:
    """Raise if there is too little room to load numpy and scipy, and otherwise keep them small.

    Their OpenBLAS reserves memory for each core as it loads. If it gets none it tries for ever, deaf to signals.
    """
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return
    if limit >> 20 < LEAST_MIB:
        message = f"gatebot needs {LEAST_MIB} MiB of address space, and is limited to {limit >> 20} MiB."
        raise GateError("system-error", message, "Raise `ulimit -v`.")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with contextlib.suppress(AttributeError):  # only glibc has this; it would reserve 64 MiB for each thread
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
