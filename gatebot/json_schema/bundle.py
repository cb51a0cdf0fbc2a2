"""Loads a schema and every file that it refers to. Protection and validation both take their files from here."""

import posixpath
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from gatebot.errors import GateError
from gatebot.files import read_bytes
from gatebot.git import Repository
from gatebot.json_schema.document import MAX_JSON_BYTES, JsonProblem, UnreadableJsonError, parse_strict_json
from gatebot.model.artifacts import ArtifactRule
from gatebot.text import printable

DRAFT_7 = "http://json-schema.org/draft-07/schema"
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"
DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"
DRAFTS = (DRAFT_7, DRAFT_2019, DRAFT_2020)
MAX_FILES = 1000


class Subschema(NamedTuple):
    """A schema, or a schema within one, and where it stands."""

    contents: Any
    file: str
    base: str  # the URI that its references start from
    draft: str


class InvalidSchemaError(GateError):
    """A schema cannot be used. `problem` goes on from the file's name: "does not exist"."""

    def __init__(self, file: str, problem: str) -> None:
        super().__init__(
            "invalid-schema",
            f"The schema {printable(file, 200)} {printable(problem, 400)}.",
            "Fix the schema. docs/releases.md says what one may hold.",
        )


class SchemaBundle:
    """The schema at `path` with all that it refers to. `read` gives a file's content, if there is such a file.

    Loading goes on past an error, so that a broken schema is still protected, and can be repaired.
    Each `$id` and `$ref` is made absolute in place: the validator then cannot reach any other file.
    """

    def __init__(self, path: str, read: Callable[[str], bytes | None]) -> None:
        self.files: dict[str, Subschema | None] = {}  # None where there is no schema; adding one would matter
        self.subschemas: dict[int, Subschema] = {}  # by the identity of their contents
        self.outermost: list[Subschema] = []  # those that lie within no other
        self.ref_targets: dict[int, Any] = {}  # what each `$ref` leads to, by the same key as `subschemas`
        self.errors: list[InvalidSchemaError] = []
        self.registry: Registry[Any] = Registry()
        self._read = read
        self._by_uri: dict[str, Subschema] = {}
        self._unresolved: deque[tuple[Subschema, str]] = deque()  # each with its keyword, such as `$ref`

        self.root = self._load_file(path, DRAFT_2020)
        if not self.root and not self.errors:
            self._add_error(path, "does not exist")
        self._resolve_references()

    def _add_error(self, file: str, problem: str) -> None:
        self.errors.append(InvalidSchemaError(file, problem))

    def _load_file(self, path: str, default_draft: str) -> Subschema | None:
        if path in self.files:
            return self.files[path]
        if len(self.files) >= MAX_FILES:
            raise GateError("too-large", f"A schema refers to more than {MAX_FILES:,} files.")
        self.files[path] = None
        data = self._read(path)
        if data is None:
            return None
        try:
            schema = self._add_outermost(
                Subschema(parse_strict_json(data), path, _format_file_uri(path), default_draft)
            )
            self._by_uri.setdefault(schema.base, schema)
            resource = specification_with(schema.draft).create_resource(schema.contents)
            self.registry = self.registry.with_resource(schema.base, resource).crawl()
        except UnreadableJsonError as error:
            self._add_error(path, _describe_with_place(error.problem))
        except (AttributeError, TypeError, ValueError):  # how referencing meets a keyword of the wrong type
            self._add_error(path, "is not a JSON Schema")
        else:
            self.files[path] = schema
        return self.files[path]

    def _add_outermost(self, schema: Subschema) -> Subschema:
        schema = self._add_subschema(schema)
        self.outermost.append(schema)
        return schema

    def _add_subschema(self, schema: Subschema) -> Subschema:
        """Record a schema and all within it. Return it with the draft and the base that it declares."""
        contents = schema.contents
        if not isinstance(contents, dict) or id(contents) in self.subschemas:
            return schema
        schema = self._apply_draft(schema)
        schema = self._apply_id(schema)
        self.subschemas[id(contents)] = schema
        for keyword in ("$ref", "$dynamicRef"):
            if isinstance(contents.get(keyword), str):
                self._unresolved.append((schema, keyword))
        for child in _list_children(schema):
            self._add_subschema(schema._replace(contents=child))
        return schema

    def _apply_draft(self, schema: Subschema) -> Subschema:
        """Return the schema with the draft that its `$schema` names."""
        draft = str(schema.contents.get("$schema", schema.draft)).removesuffix("#")
        if draft not in DRAFTS:
            self._add_error(schema.file, f"has the $schema {draft}, not draft 7, 2019-09 or 2020-12")
            return schema
        return schema._replace(draft=draft)

    def _apply_id(self, schema: Subschema) -> Subschema:
        """Make the schema's `$id` absolute, and return the schema with that as its base."""
        if not isinstance(schema.contents.get("$id"), str):
            return schema
        written = specification_with(schema.draft).id_of(schema.contents)
        if not written:
            return schema
        uri = urldefrag(urljoin(schema.base, written)).url
        schema.contents["$id"] = uri
        schema = schema._replace(base=uri)
        if uri in self._by_uri:
            self._add_error(schema.file, f"has the $id {written}, which another schema has too")
        else:
            self._by_uri[uri] = schema
        return schema

    def _resolve_references(self) -> None:
        postponed: list[tuple[Subschema, str]] = []  # a later file may have the `$id` that they name
        while self._unresolved:
            known_uris = len(self._by_uri)
            schema, keyword = self._unresolved.popleft()
            if not self._resolve_reference(schema, keyword):
                postponed.append((schema, keyword))
            elif len(self._by_uri) > known_uris:
                self._unresolved += postponed
                postponed = []
        for schema, keyword in postponed:
            reference = schema.contents[keyword]
            self._add_error(
                schema.file, f"has the {keyword} {reference}, which leads to no schema in a local file"
            )

    def _resolve_reference(self, schema: Subschema, keyword: str) -> bool:
        """Load what a reference leads to, and make it absolute. Return whether it leads to anything."""
        address, _, fragment = schema.contents[keyword].partition("#")
        if address in DRAFTS:  # jsonschema carries these
            return True
        try:
            document = self._find_document(schema, address)
            if not document:
                return False
            target = self.registry.resolver(document.base).lookup(f"#{fragment}").contents
            if id(target) not in self.subschemas:  # a pointer can lead where no keyword does
                self._add_outermost(document._replace(contents=target))
        except (Unresolvable, AttributeError, TypeError, ValueError):
            return False
        schema.contents[keyword] = f"{document.base}#{fragment}"
        if keyword == "$ref":
            self.ref_targets[id(schema.contents)] = target
        return True

    def _find_document(self, referrer: Subschema, address: str) -> Subschema | None:
        """Return the schema that `address` means: one with that `$id`, or else a file near the referrer's."""
        uri = urljoin(referrer.base, address) if address else referrer.base
        file = self.files.get(referrer.file)
        if uri in self._by_uri or not file:
            return self._by_uri.get(uri)
        path = _find_path(file, uri)
        return self._load_file(path, referrer.draft) if path else None


def load_bundles(repository: Repository, tree: str, rules: Iterable[ArtifactRule]) -> dict[str, SchemaBundle]:
    """Return each schema that `rules` name, by path. They load apart, since versions often share an `$id`."""

    @cache
    def read(path: str) -> bytes | None:
        return repository.read(tree, path, MAX_JSON_BYTES)

    paths = dict.fromkeys(path for rule in rules for path in rule.schema_files())
    return {path: SchemaBundle(path, read) for path in paths}


def load_bundle_from_disk(schema: Path) -> SchemaBundle:
    """Return a schema as it is on disk, with the files that it refers to."""

    def read(path: str) -> bytes | None:
        file = Path(path)
        return read_bytes(file, MAX_JSON_BYTES) if file.is_file() else None

    return SchemaBundle(str(schema.resolve()), read)


def _find_path(origin: Subschema, uri: str) -> str | None:
    """Return the path that is relative to `origin`'s file as `uri` is to its base, unless that leaves the tree."""
    source = urlsplit(origin.base)
    target = urlsplit(uri)
    same_host = (source.scheme, source.netloc) == (target.scheme, target.netloc)
    if not target.scheme:  # nothing is relative to a URN
        relative = target.path
    elif same_host and target.path.startswith("/"):
        relative = posixpath.relpath(target.path, posixpath.dirname(source.path) or "/")
    else:
        return None
    path = posixpath.normpath(posixpath.join(posixpath.dirname(origin.file), unquote(relative)))
    if path.split("/")[0] in (".", "..") or not path.isprintable():
        return None
    return path


def _format_file_uri(path: str) -> str:
    # A path of a repository gets a folder above it, so that one `..` too many does not stop at the root.
    absolute = path if path.startswith("/") else f"/-/{path}"
    return "file://" + quote(absolute, errors="surrogateescape")


def _list_children(schema: Subschema) -> Iterator[Any]:
    yield from specification_with(schema.draft).subresources_of(schema.contents)
    if schema.draft == DRAFT_7:  # referencing looks only at the first dependency to see if they are schemas
        yield from schema.contents.get("dependencies", {}).values()


def _describe_with_place(problem: JsonProblem) -> str:
    line = f"on line {problem.line} " if problem.line else ""
    pointer = f"at {problem.pointer} " if problem.pointer else ""
    return line + pointer + problem.message
