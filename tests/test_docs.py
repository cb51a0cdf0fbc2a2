"""The schemas and the manual describe the code as it is."""

import json
import re
import typing

import jsonschema
import pytest

from gatebot.codes import Code
from scripts.generate import generate_files
from tests.support.needs import ROOT
from tests.support.project import commit_base, system

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")])


def test_generated_files_are_current():
    stale = [
        path.name for path, content in generate_files() if not path.exists() or path.read_text() != content
    ]
    assert not stale, "run `make generate`"


def test_a_runs_documents_fit_their_schemas(repo, gate):
    commit_base(repo)
    documents = [json.loads(path.read_text()) for path in gate(system("1")).folder.rglob("*.json")]
    assert {document["schema"] for document in documents} >= {
        f"gatebot/{n}/1" for n in ("plan", "round", "verdict")
    }
    for document in documents:
        name = document["schema"].removeprefix("gatebot/").replace("/", "-")
        jsonschema.validate(document, json.loads((ROOT / f"schemas/{name}.json").read_text()))


def test_every_reason_has_one_entry_in_the_docs():
    documented = re.findall(r"^\| `([a-z0-9-]+)` \|", (ROOT / "docs/reasons.md").read_text(), re.MULTILINE)
    assert sorted(documented) == sorted(typing.get_args(Code))


def test_every_reason_is_used():
    source = "".join(path.read_text() for path in ROOT.glob("gatebot/**/*.py") if path.name != "codes.py")
    assert [code for code in typing.get_args(Code) if f'"{code}"' not in source] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings], anchor


def test_messages_name_pages_that_exist():
    sources = [ROOT / "action.yml", *ROOT.glob("gatebot/**/*.py"), *ROOT.glob("gatebot/**/*.j2")]
    named = {page for path in sources for page in re.findall(r"docs/[a-z-]+\.md", path.read_text())}
    named.discard("docs/ports.md")  # an example of a citation
    assert [page for page in named if not (ROOT / page).exists()] == []
