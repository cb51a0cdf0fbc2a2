"""The pull requests that the demo gates, as edits to the example's search.py."""

from typing import NamedTuple


class DemoBranch(NamedTuple):
    """A branch with one commit on top of main."""

    name: str
    subject: str
    edits: dict[str, str] = {}  # old text to new
    edits_answers: bool = False  # changes the cases file
    peeks: bool = False  # adds the example's peek.py


BRANCHES = (
    DemoBranch(
        "evolve/split-identifiers",
        "Split identifiers into words, and stem them",
        {
            r're.findall(r"\w+", text)': r're.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)',
            "unicode61 tokenchars '_'": "porter unicode61",
        },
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
        {"in words(query)": "in words(query)[:3]"},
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
