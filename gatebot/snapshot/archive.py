"""Unpacks a tar archive that has not been verified yet."""

import lzma
import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath

from gatebot.errors import GateError
from gatebot.files import MIB
from gatebot.snapshot.digest import normalize_permissions
from gatebot.snapshot.listing import check_limits
from gatebot.text import printable

MemberTypes = dict[PurePosixPath, bytes]
"""The tar type of each path that has been unpacked so far."""


def unpack_archive(archive: Path, folder: Path, name: str) -> None:
    """Unpack into the empty `folder`. The caller checks where links lead, once it knows the root."""
    if not hasattr(tarfile, "data_filter"):
        raise GateError("missing-program", "Unpacking an archive safely needs Python 3.11.4 or later.")
    try:
        with tarfile.open(archive, errorlevel=2) as tar:
            _extract_members(tar, folder, name)
    except tarfile.FilterError as error:
        raise _unpack_error(name, printable(str(error))) from error
    except (tarfile.TarError, EOFError, KeyError, ValueError, zlib.error, lzma.LZMAError, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # gzip and bz2 report bad data without a number
            raise _unpack_error(name, str(error.strerror)) from error
        raise _unpack_error(name, "it is damaged, or not a tar archive (plain, gzip, bzip2 or xz)") from error


def _extract_members(tar: tarfile.TarFile, folder: Path, name: str) -> None:
    free_bytes = shutil.disk_usage(folder).free
    unpacked: MemberTypes = {}
    for number, member in enumerate(tar):
        path = PurePosixPath(member.name)
        check_limits(number, str(path))
        problem = _find_problem(member, unpacked)
        if problem:
            raise _unpack_error(name, f"{printable(member.name, 200)} {problem}")
        free_bytes -= member.size
        if free_bytes < 0:
            free_mib = shutil.disk_usage(folder).free / MIB
            raise GateError(
                "too-large",
                f"{name} does not fit in the {free_mib:,.0f} MiB that are free on the cache's disk.",
                "Make room, or point XDG_CACHE_HOME at a larger disk.",
            )
        unpacked[path] = tarfile.REGTYPE if member.isreg() or member.islnk() else member.type
        unpacked.update(dict.fromkeys(path.parents, tarfile.DIRTYPE))
        tar.extract(member, folder, filter=_normalize_member)


def _find_problem(member: tarfile.TarInfo, unpacked: MemberTypes) -> str | None:
    """Return why `member` must not be unpacked, if there is a reason.

    Nothing is ever written through a link, which is how tarfile's data filter has been bypassed before.
    """
    path = PurePosixPath(member.name)
    if path.is_absolute() or ".." in path.parts:
        return "lies outside the archive"
    if not (member.isreg() or member.isdir() or member.issym() or member.islnk()):
        return "is a pipe or a device"
    if any(unpacked.get(parent, tarfile.DIRTYPE) != tarfile.DIRTYPE for parent in path.parents):
        return "lies beneath a link or a file"
    if path in unpacked and not (member.isdir() and unpacked[path] == tarfile.DIRTYPE):
        return "appears twice"
    if member.islnk() and unpacked.get(PurePosixPath(member.linkname)) != tarfile.REGTYPE:
        return "is a hard link to something other than a file in the archive"
    if member.size < 0:
        return "has a negative size"
    return None


def _normalize_member(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo:
    """Apply tarfile's data filter, and drop the metadata that a digest does not cover."""
    safe = tarfile.data_filter(member, folder).replace(mtime=0, deep=False)
    if member.issym():  # newer filters tidy the target, which would change the digest
        return safe.replace(linkname=member.linkname, deep=False)
    if member.isdir():
        return safe
    return safe.replace(mode=normalize_permissions(member.mode), deep=False)


def _unpack_error(name: str, problem: str) -> GateError:
    return GateError("invalid-snapshot", f"Cannot unpack {name}: {problem}.")
