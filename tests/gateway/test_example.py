"""examples/prompt, against the mock model."""

from tests.support.gateways import KEY
from tests.support.needs import ROOT
from tests.support.pages import section

EXAMPLE = ROOT / "examples/prompt"


def test_a_better_prompt_passes_and_the_page_has_the_judges_words(repo, gate, model):
    paths = [path for path in EXAMPLE.rglob("*.*") if path.suffix != ".pyc"]
    files = {str(path.relative_to(EXAMPLE)): path.read_text() for path in paths}
    files["gatebot.toml"] = files["gatebot.toml"].replace("http://127.0.0.1:8399/v1", model.url)
    repo.commit("main", files)

    better = gate({"prompt.txt": "Work step by step. Answer with the number alone.\n"}, "--seed", 1)
    assert better.code == 0, better
    assert (better.json["metrics"][0]["each"], better.json["coverage"]["grading"]) == ("category", "base")
    assert better.json["spend"]["model"]["calls"] == len(model.received)
    page = (better.folder / "report.html").read_text()
    assert "INCORRECT" in section(page, "answers") and KEY not in page
