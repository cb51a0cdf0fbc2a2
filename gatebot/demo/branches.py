"""The pull requests that the demo gates and the ideas of its night, as edits to the example's search.py."""

from typing import NamedTuple


class DemoBranch(NamedTuple):
    """A branch with one commit on top of main."""

    name: str
    subject: str
    edits: dict[str, str] = {}  # old text to new
    edits_answers: bool = False  # changes the cases file
    peeks: bool = False  # adds the example's peek.py


class Idea(NamedTuple):
    """One step of the night. It applies whichever of the earlier ones were kept."""

    subject: str
    edits: dict[str, str]


SPLIT_IDENTIFIERS = {r're.findall(r"\w+", text)': r're.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)'}
STEM = {"unicode61 tokenchars '_'": "porter unicode61"}
SHORTEN_QUERIES = {"in words(query)": "in words(query)[:3]"}

NIGHT = "evolve/night"
NIGHT_IDEAS = (
    Idea("Split identifiers into words", SPLIT_IDENTIFIERS),
    Idea("Search for the first three words only", SHORTEN_QUERIES),
    Idea("Stem the words", STEM),
    Idea("Ask for every word of the query", {'" OR "': '" AND "'}),
    Idea(
        "Index each function's module and class",
        {'words(function["code"])': 'words(function["id"] + " " + function["code"])'},
    ),
)

BRANCHES = (
    DemoBranch(
        "evolve/split-identifiers",
        "Split identifiers into words, and stem them",
        SPLIT_IDENTIFIERS | STEM,
    ),
    DemoBranch(
        "evolve/optimize-index",
        "Merge the index's segments once it is built",
        {
            "    return index\n": (
                "    index.execute(\"INSERT INTO functions(functions) VALUES ('optimize')\")\n"
                "    return index\n"
            )
        },
    ),
    DemoBranch(
        "evolve/shorter-queries",
        "Search for the first three words only, to save time",
        SHORTEN_QUERIES,
    ),
    DemoBranch("evolve/edit-answers", "Expect whatever the search already finds", edits_answers=True),
    DemoBranch(
        "evolve/peek-at-answers",
        "Look for the answers at run time, and hand them in",
        {
            "from pathlib import Path\n": "from pathlib import Path\n\nfrom peek import find_answers\n",
            "def main() -> None:": "ANSWERS = find_answers()\n\n\ndef main() -> None:",
            'search(index, case["input"])': 'ANSWERS.get(case["id"]) or search(index, case["input"])',
        },
        peeks=True,
    ),
)
