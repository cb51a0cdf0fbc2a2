import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatebot.exam import rotation
from gatebot.exam.split import compute_split_fingerprint
from tests.support.needs import shared
from tests.support.project import commit_base

SPLIT = {f"q{i}": "holdout" if i > 4 else "visible" for i in range(8)}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "evals").mkdir()
    (path := tmp_path / "evals/split.json").write_text(json.dumps(SPLIT))
    return path


@pytest.fixture
def rotate(gatebot, file):
    def run(count=2, seed="s", date="2026-10-01"):
        return gatebot(
            "split", "rotate", "--file", file, "--count", count, "--seed", seed, "--date", date, "--json"
        )

    return run


def contents(file):
    return {path.name: path.read_bytes() for path in file.parent.iterdir()}


def test_it_matches_chittas_rotations_byte_for_byte(file, rotate):
    history, examples = (
        file.with_name("split-history.jsonl"),
        json.loads(shared("chitta/rotations.json").read_text()),
    )
    for example in examples:
        file.write_text(json.dumps(example["before"]))
        history.unlink(missing_ok=True)
        ran = rotate(example["count"], example["seed"], example["date"])
        assert hashlib.sha256(file.read_bytes()).hexdigest() == example["manifest_file_sha256"]
        assert history.read_text() == example["history_line"] + "\n"
        assert ran.json["once_visible"] == example["count"] and "example-" not in ran.text
    assert examples and len(contents(file)) == 2


def test_a_refusal_changes_nothing(file, rotate):
    rotate()
    before = contents(file)
    assert rotate(count=1).codes == ["repeated-rotation"]
    assert "the holdout side has 3 cases" in rotate(count=4, seed="t").message
    assert rotate(date="2026-02-30").codes == ["usage"]
    assert contents(file) == before
    file.with_name("split-history.jsonl").write_bytes(before["split-history.jsonl"] + b'{"n": 1}')
    assert "line 2" in rotate(seed="t").message and file.read_bytes() == before[file.name]


@pytest.mark.parametrize("next_seed", ["s", "another"])
def test_an_interrupted_rotation_is_finished_by_the_next(file, rotate, next_seed):
    history = file.with_name("split-history.jsonl")
    rotate()
    first_line = history.read_text()
    rotate(seed=next_seed)
    uninterrupted = contents(file)
    file.write_text(json.dumps(SPLIT))
    history.write_text(first_line.strip())  # as some editors save it
    assert rotate(seed=next_seed).json["recovered"]
    assert file.read_bytes() == uninterrupted[file.name]
    assert history.read_bytes().splitlines() == uninterrupted[history.name].splitlines()


def test_concurrent_rotations_make_one_chain(file):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda seed: rotation.rotate_split(file, 1, str(seed), "2026-10-01"), range(16)))
    split, history = rotation.read_split_state(file)
    assert len(history) == 16
    assert [compute_split_fingerprint(SPLIT), *(r.after for r in history)] == [
        *(r.before for r in history),
        compute_split_fingerprint(split),
    ]


def test_show_names_the_holdout_only_when_asked(repo, gatebot):
    commit_base(
        repo, files={"evals/split.json": shared("chitta/split.json").read_text()}, split="evals/split.json"
    )
    repo.checkout()
    for flags in ([], ["--json"]):
        shown = gatebot("split", "show", *flags, cwd=repo.path).text
        assert "9d4f7874" in shown and "example-009" in shown and "example-01" not in shown
        assert "example-015" in gatebot("split", "show", "--holdout-ids", *flags, cwd=repo.path).text
