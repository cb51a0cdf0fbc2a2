"""Read a zip that may be damaged, or built to fill the memory."""

import io
import sys
import zlib
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from gatebot.errors import FileError
from gatebot.files import MIB, check_size
from gatebot.text import printable

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

MAX_MEMBER_BYTES = 128 * MIB
MAX_UNPACKED_BYTES = 2048 * MIB
METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)
# zipfile unpacks all that it is asked to read before it applies a member's stated size, which may be a lie.
STEP_BYTES = 4096
DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OverflowError, RuntimeError, ValueError)


def read_members(data: bytes, name: str, patterns: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the path and content of each member that fits a pattern. Of two with one path, the later counts."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            wanted = {}
            for member in archive.infolist():
                if any(fnmatchcase(member.filename, pattern) for pattern in patterns):
                    wanted[member.filename] = member
            unpacked_size = sum(member.file_size for member in wanted.values())
            check_size(f"{name}, unpacked,", unpacked_size, MAX_UNPACKED_BYTES)
            for path, member in wanted.items():
                check_size(f"{printable(path, 120)} in {name}", member.file_size, MAX_MEMBER_BYTES)
                yield path, _unpack_member(archive, member)
    except DAMAGE_ERRORS as error:
        cause = printable(str(error), 200) or "it is cut short"
        raise FileError("invalid-results", name, f"is not a whole zip file: {cause}") from error


def _unpack_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type not in METHODS:
        raise zipfile.BadZipFile(f"{member.filename} is packed with neither deflate nor zstd")
    chunks = []
    with archive.open(member) as file:
        while chunk := file.read(STEP_BYTES):
            chunks.append(chunk)
    return b"".join(chunks)
