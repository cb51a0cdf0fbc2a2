"""A schema and every file that it refers to. Protection and validation both take their files from here."""

import posixpath
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urldefrag, urljoin, urlsplit

from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from gatebot.errors import GateError
from gatebot.json_schema.document import Unreadable, parse
from gatebot.text import printable

DRAFT_7 = "http://json-schema.org/draft-07/schema"
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"
DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"
DRAFTS = (DRAFT_7, DRAFT_2019, DRAFT_2020)
MAX_FILES = 1000

Read = Callable[[str], bytes | None]  # a file's content, if there is such a file


class Part(NamedTuple):
    """A schema or subschema, and where it stands."""

    contents: Any
    file: str
    base: str  # the URI that its references start from
    draft: str


def broken(file: str, cause: str) -> GateError:
    message = f"The schema {printable(file, 200)} {printable(cause, 400)}."
    return GateError("invalid-schema", message, "Fix the schema. docs/artifacts.md says what one may hold.")


class Bundle:
    """Loading goes on past a fault, so that a broken schema is still protected, and can be repaired.

    Each `$id` and `$ref` is made absolute in place: the validator then cannot reach any other file.
    """

    def __init__(self, path: str, read: Read) -> None:
        self.files: dict[str, Part | None] = {}  # None where there is no schema; adding one would matter
        self.parts: dict[int, Part] = {}  # by the identity of their contents
        self.entries: list[Part] = []  # the parts that lie within no other
        self.targets: dict[int, Any] = {}  # what each part's `$ref` leads to
        self.faults: list[GateError] = []
        self.registry: Registry[Any] = Registry()
        self._read = read
        self._named: dict[str, Part] = {}
        self._references: deque[tuple[Part, str]] = deque()
        self.root = self._load(path, DRAFT_2020)
        if not (self.root or self.faults):
            self.faults.append(broken(path, "does not exist"))
        self._follow_all()

    def _load(self, path: str, draft: str) -> Part | None:
        if path in self.files:
            return self.files[path]
        if len(self.files) >= MAX_FILES:
            raise GateError("too-large", f"A schema refers to more than {MAX_FILES:,} files.")
        self.files[path] = None
        if (data := self._read(path)) is None:
            return None
        try:
            part = self._enter(Part(parse(data), path, _address(path), draft))
            self._named.setdefault(part.base, part)
            resource = specification_with(part.draft).create_resource(part.contents)
            self.registry = self.registry.with_resource(part.base, resource).crawl()
        except Unreadable as error:
            pointer, message, line = error.flaw
            where = (f"on line {line} " if line else "") + (f"at {pointer} " if pointer else "")
            self.faults.append(broken(path, where + message))
        except (AttributeError, TypeError, ValueError):  # how referencing meets a keyword of the wrong type
            self.faults.append(broken(path, "is not a JSON Schema"))
        else:
            self.files[path] = part
        return self.files[path]

    def _enter(self, part: Part) -> Part:
        part = self._visit(part)
        self.entries.append(part)
        return part

    def _visit(self, part: Part) -> Part:
        node = part.contents
        if not isinstance(node, dict) or id(node) in self.parts:
            return part
        draft = str(node.get("$schema", part.draft)).removesuffix("#")
        if draft not in DRAFTS:
            self.faults.append(broken(part.file, f"has the $schema {draft}, not draft 7, 2019-09 or 2020-12"))
            draft = part.draft
        part = part._replace(draft=draft)
        if isinstance(node.get("$id"), str) and (name := specification_with(draft).id_of(node)):
            node["$id"] = urldefrag(urljoin(part.base, name)).url
            part = part._replace(base=node["$id"])
            if self._named.setdefault(part.base, part) is not part:
                self.faults.append(broken(part.file, f"has the $id {name}, which another schema has too"))
        self.parts[id(node)] = part
        self._references += [(part, key) for key in ("$ref", "$dynamicRef") if isinstance(node.get(key), str)]
        for child in _children(part):
            self._visit(part._replace(contents=child))
        return part

    def _follow_all(self) -> None:
        waiting: list[tuple[Part, str]] = []  # for a file that comes later, with the `$id` that they name
        while self._references:
            known = len(self._named)
            reference = self._references.popleft()
            if not self._follow(*reference):
                waiting.append(reference)
            elif len(self._named) > known:
                self._references += waiting
                waiting = []
        for part, key in waiting:
            cause = f"has the {key} {part.contents[key]}, which leads to no schema in a local file"
            self.faults.append(broken(part.file, cause))

    def _follow(self, part: Part, key: str) -> bool:
        name, _, fragment = part.contents[key].partition("#")
        if name in DRAFTS:  # jsonschema carries these
            return True
        try:
            if not (owner := self._owner(part, name)):
                return False
            target = self.registry.resolver(owner.base).lookup(f"#{fragment}").contents
            if id(target) not in self.parts:  # a pointer can lead where no keyword does
                self._enter(owner._replace(contents=target))
        except (Unresolvable, AttributeError, TypeError, ValueError):
            return False
        part.contents[key] = f"{owner.base}#{fragment}"
        if key == "$ref":
            self.targets[id(part.contents)] = target
        return True

    def _owner(self, part: Part, name: str) -> Part | None:
        """The schema that `name` means: one with that `$id`, or the file that lies as the URI does."""
        file = self.files.get(part.file)
        uri = urljoin(part.base, name) if name else part.base
        if uri in self._named or not file:
            return self._named.get(uri)
        here, there = urlsplit(file.base), urlsplit(uri)
        if not there.scheme:  # nothing is relative to a URN
            step = there.path
        elif here[:2] == there[:2] and there.path.startswith("/"):
            step = posixpath.relpath(there.path, posixpath.dirname(here.path) or "/")
        else:
            return None
        path = posixpath.normpath(posixpath.join(posixpath.dirname(part.file), unquote(step)))
        if path.split("/")[0] in (".", "..") or not path.isprintable():
            return None
        return self._load(path, part.draft)


def _address(path: str) -> str:
    # A path of a repository gets a folder above it, so that one `..` too many does not stop at the root.
    return "file://" + quote(path if path.startswith("/") else f"/-/{path}", errors="surrogateescape")


def _children(part: Part) -> Iterator[Any]:
    yield from specification_with(part.draft).subresources_of(part.contents)
    if part.draft == DRAFT_7:  # referencing goes by the first of them alone
        yield from part.contents.get("dependencies", {}).values()
