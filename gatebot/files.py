"""Read files within a size limit, and write them atomically."""

import contextlib
import io
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from gatebot.errors import FileError, GateError

MIB = 1 << 20
MAX_FILE_BYTES = 512 * MIB
MAX_LINE_BYTES = 64 * MIB
BLOCK_BYTES = 1 << 16


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """Read a file that the user named."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_size(str(path), size, limit)
            # A pipe has no size to check first. Asking for `limit` bytes at once would reserve that much memory.
            pieces = [file.read(size)]
            for piece in iter(lambda: file.read(MIB), b""):
                size += len(piece)
                check_size(str(path), size, limit)
                pieces.append(piece)
    except OSError as error:
        raise GateError("unreadable-file", f"Cannot read {path}: {error.strerror}.") from error
    return b"".join(pieces)


def read_untrusted(path: Path, name: str, limit: int = MAX_FILE_BYTES) -> bytes:
    """Read the whole of a file that an arm wrote."""
    with open_untrusted(path, name, limit) as file:
        return file.read(os.fstat(file.fileno()).st_size)


@contextlib.contextmanager
def open_untrusted(path: Path, name: str, limit: int = MAX_FILE_BYTES) -> Iterator[IO[bytes]]:
    """Open a file that an arm wrote. It could be a link to the answers, or a pipe that never ends."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        cause = "it is a link" if os.path.islink(path) else error.strerror  # noqa: PTH114 - never raises
        raise GateError("unreadable-file", f"Cannot read {name}: {cause}.") from error
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise GateError("unreadable-file", f"Cannot read {name}: it is not a regular file.")
        check_size(name, status.st_size, limit)
        with open(descriptor, "rb", closefd=False) as file:
            yield file
    finally:
        os.close(descriptor)


def check_size(name: str, size: int, limit: int) -> None:
    """Raise if a file of `size` bytes is over the limit."""
    if size > limit:
        raise FileError("too-large", name, f"is larger than the limit of {limit / MIB:g} MiB")


def decode(data: bytes, name: str, first_line: int = 1) -> str:
    """Return a file's UTF-8 text, without a byte order mark. Raise, with the line, if it is not UTF-8."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + first_line
        raise FileError("not-utf-8", name, "is not UTF-8", "Save it as UTF-8.", line) from error


def read_blocks(content: bytes | IO[bytes], name: str) -> Iterator[bytes]:
    """Yield a file a few whole lines at a time."""
    file = io.BytesIO(content) if isinstance(content, bytes) else content
    for piece in iter(lambda: file.read(BLOCK_BYTES), b""):
        rest_of_line = file.readline(MAX_LINE_BYTES)
        if len(rest_of_line) == MAX_LINE_BYTES:
            raise FileError("too-large", name, f"has a line of more than {MAX_LINE_BYTES // MIB} MiB")
        yield piece + rest_of_line


def read_text_lines(content: bytes | IO[bytes], name: str) -> Iterator[str]:
    """Yield the lines of a UTF-8 file as they are needed, each with its end: LF, CRLF or CR."""
    first_line = 1
    for block in read_blocks(content, name):
        yield from io.StringIO(decode(block, name, first_line), newline="")
        first_line += block.count(b"\n")


def write_atomically(path: Path, data: str | bytes) -> None:
    """Write a file so that a reader sees the old one or the whole new one, even after a crash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:  # a failed write names no file
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary.unlink(missing_ok=True)


def walk_tree(root: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Yield everything in a folder of gatebot's own, parents first, without recursion and following no link.

    A command may have taken away its owner's permission to read something. That is given back.
    """
    pending = [(root, root.stat())]
    while pending:
        path, status = pending.pop()
        is_folder = stat.S_ISDIR(status.st_mode)
        needed = stat.S_IRUSR | stat.S_IXUSR if is_folder else stat.S_IRUSR
        is_locked = status.st_mode & needed != needed and not stat.S_ISLNK(status.st_mode)
        if is_locked and os.geteuid() != 0:
            path.chmod(stat.S_IMODE(status.st_mode) | needed)
        yield path, status
        if is_folder:
            pending += [(child, child.lstat()) for child in path.iterdir()]


def is_real_folder(path: Path) -> bool:
    """Return whether `path` is a folder, and not a link to one."""
    return path.is_dir() and not path.is_symlink()


def remove_tree(root: Path) -> None:
    """Remove whatever is at `root`, however deep, and even where a tool such as Go took away permissions."""
    if not is_real_folder(root):
        if os.path.lexists(root):
            root.unlink(missing_ok=True)
        return
    with contextlib.suppress(RecursionError):
        shutil.rmtree(root, ignore_errors=True)
    if not root.exists():
        return
    root.chmod(0o700)
    pending = [root]
    while pending:
        folder = pending.pop()
        for path in list(folder.iterdir()):
            if not is_real_folder(path):
                path.unlink()
                continue
            path.chmod(0o700)
            # Each folder moves to the top, so that no path grows too long to name.
            pending.append(path.rename(root / secrets.token_hex(8)))
        if folder != root:
            folder.rmdir()
    root.rmdir()
