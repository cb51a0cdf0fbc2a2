"""Whether what an agent is given spells out the answer. It compares text, so a paraphrase gets through."""

import re
from collections.abc import Iterator, Mapping, Sequence

from gatebot.curation.tokens import ASSERTION, as_word, is_telling, mentions, tokens
from gatebot.text import first_few, printable

Files = Mapping[str, str]
SHORTEST_ANSWER, SHORTEST_PASSAGE = 4, 20  # anything shorter turns up by chance
COMMENT = re.compile(r"(?<!\S)(#|//) .*")  # the old code does not use a value that it names only there


def leaks(
    prompt: str, check: str, fixture: Files, hidden: Files, solution: Files, answers: Sequence[str] | None
) -> Iterator[str]:
    """Each leak, as the rest of a sentence about the task. Without `answers`, the secrets are inferred."""
    named = {path: f"{path}\n{text}" for path, text in fixture.items()}  # a file's name can tell too
    for answer in _inferred(fixture, [check, *hidden.values()], solution) if answers is None else answers:
        if answer.strip() and as_word(answer, prose=True).search(prompt):
            yield f"its prompt gives away the answer {printable(answer, 80)}"
        # One character is in almost any file.
        if len(answer) > 1 and (paths := [path for path in named if mentions(named[path], answer)]):
            yield f"its fixture gives away the answer {printable(answer, 80)}, in {first_few(paths)}"
    for path, text in hidden.items():
        checks = (line for line in _new_lines(text, fixture.get(path, "")) if ASSERTION.search(line))
        if any(len(line) >= SHORTEST_PASSAGE and mentions(prompt, line) for line in checks):
            yield f"its prompt quotes an assertion of hidden/{printable(path, 120)}"
    if answers is None:
        yield from _copies(prompt, fixture, hidden, solution)


def _copies(prompt: str, fixture: Files, hidden: Files, solution: Files) -> Iterator[str]:
    given = {"its prompt": prompt} | {f"its fixture's {printable(p, 120)}": fixture[p] for p in fixture}
    for part, files in (("solution", solution), ("hidden", hidden)):
        # One file of several may add no more than an import.
        shortest = SHORTEST_ANSWER if len(files) == 1 else SHORTEST_PASSAGE
        for path, text in files.items():
            new = _new_lines(text, fixture.get(path, ""))
            for place, holder in given.items() if sum(map(len, new)) >= shortest else ():
                if all(mentions(holder, line) for line in new):
                    yield f"{place} holds all that {printable(f'{part}/{path}', 120)} adds"
    if any(hidden.values()) and all(fixture.get(path) == text for path, text in hidden.items()):
        yield "its fixture already holds every hidden file"


def _new_lines(text: str, old: str) -> list[str]:
    known = {"", *map(str.strip, old.splitlines())}
    return [line for line in map(str.strip, text.splitlines()) if line not in known]


def _inferred(fixture: Files, checks: Sequence[str], solution: Files) -> list[str]:
    """The literals, constants and flags that the solution brings in, and that a check holds too."""
    added = {
        token
        for path, text in solution.items()
        for line in _new_lines(text, fixture.get(path, ""))
        for token in tokens(line)
        if is_telling(token) and not mentions(COMMENT.sub("", fixture.get(path, "")), token)
    }
    return sorted(token for token in added if any(mentions(text, token) for text in checks))
