import ir_measures
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatebot.errors import GateError
from gatebot.formats.rows import Row
from gatebot.graders import ranking
from gatebot.model.case import Case
from tests.support.project import answering, commit_base, config

NAMES = {"ndcg@3": "nDCG@3", "ndcg@10": "nDCG@10", "mrr": "RR", "map": "AP"}
NAMES |= {"precision@5": "P@5", "recall@4": "R@4", "hit@2": "Success@2"}
DOCUMENTS = st.sampled_from("abcdefghijkl")


def graded(output, expected):
    row = Row("q", 1, fields={"output": output}, scores={"mrr": 99})
    ranking.RankingGrader().grade_row(Case("q", {"expected": expected}, ""), row, NAMES)
    return row


@given(
    st.lists(DOCUMENTS, unique=True, min_size=1), st.dictionaries(DOCUMENTS, st.integers(0, 4), min_size=1)
)
def test_equals_ir_measures(output, expected):
    run = {"q": {document: float(-rank) for rank, document in enumerate(output)}}
    measures = {name: ir_measures.parse_measure(theirs) for name, theirs in NAMES.items()}
    reference = ir_measures.pytrec_eval.calc_aggregate(measures.values(), {"q": expected}, run)
    assert graded(output, expected).scores == pytest.approx({n: reference[m] for n, m in measures.items()})


def test_a_repeated_id_earns_nothing_twice():
    assert (
        graded(["a", "a", "a", "b"], {"a": 2, "b": 1}).scores
        == graded(["a", "x", "y", "b"], {"a": 2, "b": 1}).scores
    )


def test_ids_may_be_numbers():
    assert graded([7], {"7": 1}).scores["mrr"] == 1


def test_an_empty_ranking_scores_zero():
    assert set(graded([], {"a": 1}).scores.values()) == {0}


@pytest.mark.parametrize("output", [None, "a", {"a": 1}, [["a"]], [None], [True]])
def test_an_output_that_is_no_ranking_is_an_errored_case(output):
    assert "not a list of ids" in graded(output, {"a": 1}).error


POLICY = {
    "expected": {"a": 2, "b": 1, "z": 0},
    "hard_negatives": ["h", "k"],
    "ignored": ["i"],
    "token_budget": 10,
}


@pytest.mark.parametrize(
    ("metric", "row", "labels", "expected"),
    [
        ("mrr", {"output": ["i", "a"]}, {}, 1),
        ("hard_negative_rate", {"output": ["a", "h", "h", "x", "y"]}, {}, 0.5),
        ("hard_negative_rate@1", {"output": ["a", "h"]}, {}, 0),
        ("unjudged", {"output": ["a", "i", "z", "h", "x"]}, {}, 0.25),
        ("pairwise_accuracy", {"output": ["a", "h", "b"]}, {}, 5 / 6),
        ("pairwise_accuracy", {"output": []}, {}, 0),
        ("budget_compliance", {"output": [], "tokens": 10}, {}, 1),
        ("budget_compliance", {"output": {"ids": [], "tokens": 11}}, {}, 0),
        ("budget_compliance", {"output": ["a", "i"], "tokens": 0}, {"tokens": {"a": 6, "i": 5}}, 0),
        ("budget_compliance", {"output": ["a", "x"]}, {"tokens": {"a": 6}}, 0),
        ("candidate_misses", {"output": [], "candidates": ["a", "x"]}, {}, 0.5),
        ("candidate_misses", {"output": ["a"]}, {}, '"candidates" is not a list of ids'),
        ("budget_compliance", {"output": [], "tokens": -1}, {}, '"tokens" is not a count'),
    ],
)
def test_a_retrieval_policy_is_judged_conservatively(metric, row, labels, expected):
    row = Row("q", 1, fields=row)
    ranking.RankingGrader().grade_row(Case("q", POLICY | labels, ""), row, [metric])
    assert (row.error or row.scores[metric]) == expected


@pytest.mark.parametrize(
    ("labels", "words"),
    [({"ignored": ["a"]}, "more than one of"), ({"hard_negative": ["x"]}, "Did you mean hard_negatives?")],
)
def test_labels_that_contradict_or_are_mistyped_are_refused(labels, words):
    with pytest.raises(GateError) as raised:
        ranking.RankingLabels.check(Case("q", {"expected": {"a": True}, "note": "fine"} | labels, ""))
    assert words in raised.value.message


def returning(ids):
    return answering(f'{{"output": {ids}}}')


def test_a_suite_that_counts_unjudged_ids_allows_none_unless_it_says_so(repo, gate):
    padded = returning('[f"answer-{i}", "unknown"]')
    for settings, codes in (({}, ["out-of-bounds"]), ({"max": 0.5}, [])):
        commit_base(
            repo, returning("[]"), grader="ranking", metrics={"unjudged": {"goal": "watch"} | settings}
        )
        assert gate(padded).codes == codes


def test_cases_are_classed_and_a_gain_may_not_regress_too_many(repo, gate):
    metrics = {"mrr": {"goal": "improve", "margin": 0}}
    commit_base(
        repo, returning('["x", f"answer-{i}"]'), cases=20, grader="ranking", metrics=metrics, max_regressed=1
    )

    def losing(number):
        return returning(f'["x"] * (2 if i < {number} else i == 19) + [f"answer-{{i}}"]')

    ran = gate(losing(1))
    assert (ran.code, ran.json["suites"][0]["classes"]["regressed"]) == (0, ["q0"])
    assert (
        "18 better, 1 worse, 1 unchanged (at most 1 may be worse)" in (ran.folder / "comment.md").read_text()
    )
    assert gate(losing(2)).codes == ["too-many-regressed"]


def test_a_trec_run_is_graded_against_protected_hidden_qrels(repo, gate):
    def run(*documents):
        rows = (
            f"{q} Q0 {d} 1 {-rank} tag\n" for q in ("1", "2", "unjudged") for rank, d in enumerate(documents)
        )
        return {"run.txt": "".join(rows)}

    settings = config(
        cases=None,
        qrels="qrels",
        format="trec",
        run="test ! -e qrels && cp run.txt $GATEBOT_OUT",
        metrics={"mrr": {"goal": "improve", "margin": 0, "claim": "panel"}},
    )
    repo.commit("main", {"gatebot.toml": settings, "qrels": "1 0 a 1\n2 0 a 1\n"} | run("b", "a"))
    ran = gate(run("a", "b"))
    assert (ran.code, ran.json["metrics"][0]["delta"], ran.json["metrics"][0]["cases"]) == (0, 0.5, 2)
    assert gate({"qrels": ""}).codes == ["protected-change"]
