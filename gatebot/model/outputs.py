"""The texts that are kept of a visible case, for the report. No decision depends on them."""

from collections.abc import Iterable

from pydantic import Field

from gatebot.model.base import Model

MAX_TEXT = 4000  # characters of each stored text


class CaseOutput(Model):
    """What one arm answered. A value that was not a text is given as JSON, and "…" marks a cut."""

    input: str | None = None
    expected: str | None = None
    output: str | None = None
    ranked: list[str] | None = Field(default=None, description="In place of `output`: a ranking's first ids.")
    explanation: str | None = Field(default=None, description="The grader's.")

    def count_characters(self) -> int:
        texts = [self.input, self.expected, self.output, self.explanation, *(self.ranked or [])]
        return sum(len(text) for text in texts if text)


def take_within(outputs: Iterable[tuple[str, CaseOutput]], characters: int) -> dict[str, CaseOutput]:
    """Return the first outputs, by case, that together have no more than so many characters."""
    taken = {}
    for case, output in outputs:
        characters -= len(case) + output.count_characters()
        if characters < 0:
            break
        taken[case] = output
    return taken
