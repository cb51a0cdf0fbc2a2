import json
import math
from contextlib import closing

import pytest

from benchmarks import nights
from benchmarks.nights.code_search import CodeSearch
from benchmarks.nights.night import SmallIdeas
from benchmarks.nights.policies import GATE_EACH, TRY_THEN_GATE, UNGATED
from gatebot.demo import corpus
from gatebot.demo.example import search


def test_the_matrices_score_as_the_demos_own_search_does(tmp_path):
    documents = corpus.build_documents(corpus.read_standard_library())
    (tmp_path / "corpus").write_text("".join(json.dumps(row) + "\n" for row in documents))
    system = CodeSearch()
    scores = []
    with closing(search.build_index(tmp_path / "corpus")) as index:
        for case in system.cases[:100]:
            hits = enumerate(search.search(index, case["input"]))
            scores.append(sum(1 / math.log2(rank + 2) for rank, hit in hits if hit in case["expected"]))
    assert system.start.scores[:100] == pytest.approx(scores)


def test_without_noise_try_keeps_what_an_ungated_loop_keeps(tmp_path):
    mornings = nights.replay(nights.Scenario("small", SmallIdeas()), tmp_path, nights=2)
    for ungated, each, once in zip(
        *(mornings[name] for name in (UNGATED, GATE_EACH, TRY_THEN_GATE)), strict=True
    ):
        assert once.true_gain == ungated.true_gain > each.true_gain
        assert len(once.covered) == 1
    assert nights.format_table({"small": mornings}).count("| small |") == len(mornings)
