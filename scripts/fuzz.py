"""Fuzz one reader with atheris: python -m scripts.fuzz TARGET FOLDER [libFuzzer's flags]."""

import random
import sys
from pathlib import Path

import atheris

# The hook stays on to the end, since gatebot imports its readers as it needs them.
atheris.instrument_imports(include=["gatebot"]).__enter__()

from tests.fuzz.seeds import mutate_json, seeds  # noqa: E402
from tests.fuzz.targets import attempt  # noqa: E402

LIMITS = ["-max_total_time=300", "-rss_limit_mb=1024", "-timeout=20", "-max_len=32768"]


def mutate(data: bytes, size: int, seed: int) -> bytes:
    choices = random.Random(seed)
    changed = mutate_json(data, choices) if choices.random() < 0.7 else None
    if changed:
        return changed[:size]
    return atheris.Mutate(data, size)


def main(name: str, folder: str, *flags: str) -> None:
    corpus = Path(folder, name)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(name)):
        (corpus / f"seed-{number}").write_bytes(seed)
    arguments = [sys.argv[0], str(corpus), f"-artifact_prefix={corpus}-", *LIMITS, *flags]
    atheris.Setup(arguments, lambda data: attempt(name, data), custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
