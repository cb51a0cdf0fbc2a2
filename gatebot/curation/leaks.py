"""Finds where a task gives its answer away. It compares text, so a paraphrase gets through."""

import re
from collections.abc import Iterator, Mapping, Sequence

from gatebot.curation.tokens import ASSERTION, compile_word_pattern, find_tokens, is_distinctive, mentions
from gatebot.text import first_few, printable

Files = Mapping[str, str]
"""The text of each file, by path."""

# Anything shorter than these turns up by chance.
SHORTEST_ANSWER = 4
SHORTEST_PASSAGE = 20
COMMENT = re.compile(r"(?<!\S)(#|//) .*")


def find_leaks(
    prompt: str, check: str, fixture: Files, hidden: Files, solution: Files, answers: Sequence[str] | None
) -> Iterator[str]:
    """Yield each leak, as the rest of a sentence about the task. If `answers` is None, they are inferred."""
    secrets = _infer_answers(fixture, [check, *hidden.values()], solution) if answers is None else answers
    yield from _find_given_answers(prompt, fixture, secrets)
    yield from _find_quoted_assertions(prompt, fixture, hidden)
    if answers is None:
        yield from _find_copies(prompt, fixture, "solution", solution)
        yield from _find_copies(prompt, fixture, "hidden", hidden)
        if any(hidden.values()) and all(fixture.get(path) == text for path, text in hidden.items()):
            yield "its fixture already holds every hidden file"


def _infer_answers(fixture: Files, checks: Sequence[str], solution: Files) -> list[str]:
    """Return the literals, constants and flags that the solution brings in, and that a check mentions too."""
    added: set[str] = set()
    for path, text in solution.items():
        old_text = fixture.get(path, "")
        old_code = COMMENT.sub("", old_text)  # the old code does not use a value that only a comment names
        for line in _list_new_lines(text, old_text):
            distinctive = filter(is_distinctive, find_tokens(line))
            added.update(token for token in distinctive if not mentions(old_code, token))
    return sorted(token for token in added if any(mentions(check, token) for check in checks))


def _find_given_answers(prompt: str, fixture: Files, answers: Sequence[str]) -> Iterator[str]:
    # A file's name can give an answer away too.
    searched = {path: f"{path}\n{text}" for path, text in fixture.items()}
    for answer in answers:
        if answer.strip() and compile_word_pattern(answer, prose=True).search(prompt):
            yield f"its prompt gives away the answer {printable(answer, 80)}"
        if len(answer) > 1:  # one character is in almost any file
            paths = [path for path, text in searched.items() if mentions(text, answer)]
            if paths:
                yield f"its fixture gives away the answer {printable(answer, 80)}, in {first_few(paths)}"


def _find_quoted_assertions(prompt: str, fixture: Files, hidden: Files) -> Iterator[str]:
    for path, text in hidden.items():
        assertions = filter(ASSERTION.search, _list_new_lines(text, fixture.get(path, "")))
        if any(len(line) >= SHORTEST_PASSAGE and mentions(prompt, line) for line in assertions):
            yield f"its prompt quotes an assertion of hidden/{printable(path, 120)}"


def _find_copies(prompt: str, fixture: Files, folder: str, files: Files) -> Iterator[str]:
    """Yield a leak wherever the prompt, or a file of the fixture, has every line that one of `files` adds."""
    given = {"its prompt": prompt}
    for path, text in fixture.items():
        given[f"its fixture's {printable(path, 120)}"] = text
    # One file of several may add no more than an import.
    shortest = SHORTEST_ANSWER if len(files) == 1 else SHORTEST_PASSAGE
    for path, text in files.items():
        new_lines = _list_new_lines(text, fixture.get(path, ""))
        if sum(len(line) for line in new_lines) < shortest:
            continue
        for place, given_text in given.items():
            if all(mentions(given_text, line) for line in new_lines):
                yield f"{place} holds all that {printable(f'{folder}/{path}', 120)} adds"


def _list_new_lines(text: str, old_text: str) -> list[str]:
    """Return the lines of `text` that `old_text` lacks, stripped, and without the blank ones."""
    old_lines = {line.strip() for line in old_text.splitlines()}
    lines = [line.strip() for line in text.splitlines()]
    return [line for line in lines if line and line not in old_lines]
