"""A difference between the arms in a tool that measures them."""

from pydantic import Field

from gatebot.model.base import Model


class ToolChange(Model):
    """A tool that does the measuring, for which the arms' dependencies differ."""

    tool: str
    file: str
    base: str | None = Field(description="The versions that the file asks for. Null if it lacks the tool.")
    candidate: str | None
