"""The verify step: turn the action's inputs into the arguments of `gatebot release verify`."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gatebot.errors import GateError

PEM_BLOCK = re.compile(r"-----BEGIN .*?-----END [A-Z ]+-----", re.DOTALL)


@contextmanager
def prepare_verify_arguments(
    artifact: str, public_keys: str, ref: str, subjects: Sequence[Path]
) -> Iterator[list[str]]:
    """Yield the command's arguments. The key files that they name exist until the block ends."""
    keys = PEM_BLOCK.findall(public_keys)
    if not artifact or not keys:
        raise GateError(
            "invalid-workflow",
            "The verify step needs `artifact`, and `public-keys` with at least one key in PEM form.",
            "Give the keys' text, not their paths. A variable that is not set arrives empty.",
        )
    options = [f"--ref={ref or 'HEAD'}"]
    options += [f"--subject={path}" for path in subjects]
    with tempfile.TemporaryDirectory(prefix="gatebot-") as folder:
        for number, key in enumerate(keys, 1):
            path = Path(folder, f"public-key-{number}.pem")
            path.write_text(key + "\n", encoding="utf-8")
            options.append(f"--key={path}")
        yield [*options, "--", artifact]
