"""The text that a case cites as the ground for its expected answer."""

import posixpath
from typing import Annotated, NamedTuple

from pydantic import Field

from gatebot.model.base import Model
from gatebot.model.values import RepositoryPath
from gatebot.text import find_phrase

# In these a line is no document, and any word of it would pass for an id.
PROSE_ENDINGS = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".html", ".htm", ".tex")


class Citation(Model):
    path: Annotated[RepositoryPath, Field(max_length=1000)] = Field(
        description="In the suite's snapshot if it has one, and otherwise in the base."
    )
    quote: str = Field(pattern=r"\S", max_length=100_000, description="Spaces and line breaks may differ.")


class Passage(NamedTuple):
    """A quote, where it was found."""

    path: str
    quote: str  # with single spaces
    lines: str  # the whole lines that it is on

    def is_in_document(self, document_id: str) -> bool:
        """Say whether the id names the cited file or, as in a file with one document a line, is beside the quote."""
        ending = "/" + document_id.partition("#")[0]
        is_path = any(f"/{name}".endswith(ending) for name in (self.path, posixpath.splitext(self.path)[0]))
        if is_path or self.path.lower().endswith(PROSE_ENDINGS):
            return is_path
        return bool(find_phrase(self.lines, document_id))
