"""Reading a zip that may be damaged, or built to fill the memory."""

import io
import sys
import zlib
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from gatebot.errors import GateError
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
DAMAGE = (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, OverflowError, RuntimeError, ValueError)


def members(data: bytes, name: str, patterns: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """The path and content of each member that fits a pattern. Of two with one path, the later counts."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            wanted = {
                member.filename: member
                for member in archive.infolist()
                if any(fnmatchcase(member.filename, pattern) for pattern in patterns)
            }
            check_size(f"{name}, unpacked,", sum(m.file_size for m in wanted.values()), MAX_UNPACKED_BYTES)
            for path, member in wanted.items():
                check_size(f"{printable(path, 120)} in {name}", member.file_size, MAX_MEMBER_BYTES)
                if member.compress_type not in METHODS:
                    raise zipfile.BadZipFile(f"{path} is packed with neither deflate nor zstd")
                with archive.open(member) as file:
                    yield path, b"".join(iter(lambda: file.read(STEP_BYTES), b""))
    except DAMAGE as error:
        cause = printable(str(error), 200) or "it is cut short"
        raise GateError("invalid-results", f"{name} is not a whole zip file: {cause}.") from error
