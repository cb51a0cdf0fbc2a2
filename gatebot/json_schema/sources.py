"""Where schemas are read from."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from gatebot.files import read_bytes
from gatebot.git import Repository
from gatebot.json_schema.document import MAX_BYTES
from gatebot.json_schema.references import Bundle, Read
from gatebot.model.artifacts import ArtifactRule


def in_tree(repository: Repository, tree: str, rules: Iterable[ArtifactRule]) -> dict[str, Bundle]:
    """Each schema that `rules` name, by path. They load apart, since versions often share an `$id`."""
    read: Read = cache(lambda path: repository.read(tree, path, MAX_BYTES))
    paths = dict.fromkeys(path for rule in rules for path in rule.schema_files())
    return {path: Bundle(path, read) for path in paths}


def on_disk(schema: Path) -> Bundle:
    return Bundle(
        str(schema.resolve()),
        lambda path: read_bytes(Path(path), MAX_BYTES) if Path(path).is_file() else None,
    )
