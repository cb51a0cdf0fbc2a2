"""`cluster` and `each`, from the files that users write to the verdict."""

import json

import pytest

from gatebot.run_folder import RunFolder
from tests.support.project import answering, commit_base, lines, system

EACH = {"accuracy": {"goal": "improve", "margin": 0.01, "each": "kind"}}


def write_documents(documents, held_out=None):
    """Return the files of an exam with three cases for each document. `held_out` says which cases are."""
    cases = [{"id": f"q{i}", "input": i, "document": i // 3} for i in range(3 * documents)]
    files = {"evals/cases.jsonl": lines(cases)}
    if held_out:
        sides = {case["id"]: "holdout" if held_out(case["input"]) else "visible" for case in cases}
        files["evals/split.json"] = json.dumps(sides)
    return files


def test_a_cluster_stays_in_one_shard_and_counts_once(repo, gate):
    commit_base(repo, files=write_documents(4), cluster="document", shards=2)
    ran = gate(system("0.9"))
    assert (ran.codes, ran.json["metrics"][0]["clusters"]) == (["no-improvement"], 4)
    assert RunFolder(ran.folder).read_plan().shards("main")[0] == ["q0", "q1", "q2", "q6", "q7", "q8"]


def test_the_bases_rows_give_a_field_and_the_candidates_do_not(repo, gate):
    commit_base(
        repo, answering("{'scores': {'accuracy': 0.5}, 'kind': 'rare' if i < 2 else 'usual'}"), metrics=EACH
    )
    ran = gate(answering("{'scores': {'accuracy': 0.4 if i < 2 else 0.9}, 'kind': 'usual'}"))
    assert ran.codes == ["regression"]
    assert "where kind is rare" in ran.message


@pytest.mark.parametrize(
    ("held_out", "code"), [(lambda i: i >= 20, "invalid-split"), (lambda i: i >= 24, "holdout-too-small")]
)
def test_a_cut_cluster_or_too_few_spend_no_confirmation(repo, gate, held_out, code):
    files = write_documents(12, held_out)
    commit_base(repo, files=files, cluster="document", split="evals/split.json", top="[confirm]")
    ran = gate(system("0.9"))
    assert (ran.codes, ran.json["confirmation"]["attempt"]) == ([code], None)
    assert "cluster" in ran.message


def test_a_rotation_moves_whole_clusters(repo, gatebot):
    files = write_documents(8, lambda i: i >= 12)
    commit_base(repo, files=files, cluster="document", split="evals/split.json")
    (repo.path / "evals").mkdir(exist_ok=True)
    (repo.path / "evals/split.json").write_text(files["evals/split.json"])
    ran = gatebot("split", "rotate", "--file", "evals/split.json", "--count", 4, "--seed", "s", cwd=repo.path)
    assert "6 visible cases for 6 held out" in ran.stdout
    sides = json.loads((repo.path / "evals/split.json").read_text())
    assert all(sides[f"q{i}"] == sides[f"q{i - i % 3}"] for i in range(24))


def test_compare_groups_by_a_column_that_is_then_no_metric(gatebot, tmp_path):
    for name, scores in (("base", [0.5] * 12), ("new", [0.4] * 3 + [0.9] * 9)):
        rows = "".join(f"q{i},{i // 3},{score}\n" for i, score in enumerate(scores))
        (tmp_path / f"{name}.csv").write_text(f"id,Topic,f1\n{rows}")

    def compare(*flags):
        return gatebot("compare", tmp_path / "base.csv", tmp_path / "new.csv", "--json", *flags)

    assert compare("--metric", "f1").codes == []
    assert compare("--metric", "f1", "--min-gain", 0.2).codes == ["no-improvement"]
    assert compare("--cluster", "Topic").codes == ["no-improvement"]
    assert [each["value"] for each in compare("--each", "Topic").json["metrics"][0]["slices"]] == ["0"]
    assert compare("--metric", "f1", "--each", "topics").codes == ["missing-field"]
