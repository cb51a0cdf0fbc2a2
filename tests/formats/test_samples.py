"""What each tool really wrote."""

import json
from typing import get_args

import pytest

from gatebot.formats import READERS
from gatebot.formats.qrels import parse_qrels
from gatebot.graders import ranking
from gatebot.model.case import Case
from gatebot.model.suite import Format

SAMPLES = [  # format, file, cases, rounds, means with an errored case as 0
    ("promptfoo", "*", 4, 3, {"score": 0.375, "success": 0.25}),
    ("inspect", "generated*.json", 4, 2, {"match": 0.375}),
    ("inspect", "generated*.eval", 4, 2, {"match": 0.375}),
    ("inspect", "log_formats.eval", 1, 1, {"match": 0}),
    ("lm-eval", "*", 20, 1, {"acc": 0.4}),
    ("deepeval", "generated_test*", 4, 1, {"Demo": 0.45}),
    ("deepeval", "generated_latest*", 4, 1, {"Demo": 0.45}),
    ("junit", "*", 5, 1, {"passed": 2 / 5}),
    ("pytest-benchmark", "*", 4, 1, {"seconds": None}),
    ("hyperfine", "*", 2, 1, {"seconds": (0.107534464 + 0.208513999) / 2}),
    ("swe-bench", "*no_test*", 18, 1, {"resolved": 3 / 18}),
    ("swe-bench", "*with_test*", 18, 1, {"resolved": 4 / 18}),
    ("tau-bench", "*", 50, 4, {"reward": 0.42}),
]
FILES = [*(each[:2] for each in SAMPLES), ("trec", "results.test")]
TREC_NAMES = {"ndcg_cut_10": "ndcg@10", "recip_rank": "mrr", "P_10": "precision@10", "map": "map"}


def test_every_format_has_a_reader():
    assert set(READERS) == set(get_args(Format))


@pytest.mark.parametrize(("format", "pattern", "cases", "rounds", "means"), SAMPLES)
def test_compare_and_suites_find_the_known_values(
    gatebot, sample, read, format, pattern, cases, rounds, means
):
    path = sample(format, pattern)
    ran = gatebot(
        "compare", path, path, "--format", format, "--goal", "hold", "--max-errors", "0.5", "--json"
    )
    assert ran.code == 0, ran
    rows = read(format, path.read_bytes()).values()
    for shown, (metric, mean) in zip(ran.json["metrics"], means.items(), strict=True):
        assert (shown["cases"], shown["rounds"], len(rows)) == (cases, rounds, cases)
        in_a_suite = sum(row.scores[metric] for row in rows if row.error is None) / cases
        assert shown["base"] == pytest.approx(in_a_suite)
        assert mean is None or in_a_suite == pytest.approx(mean)


def test_timings_are_each_benchmarks_mean(sample, read):
    fib = read("pytest-benchmark", sample("pytest-benchmark").read_bytes())["bench.py::test_fib_1"]
    sleeps = read("hyperfine", sample("hyperfine").read_bytes()).values()
    assert [row.scores["seconds"] for row in (fib, *sleeps)] == pytest.approx(
        [1.499561e-07, 0.107534464, 0.208513999]
    )


def test_an_inspect_log_without_scores_is_refused(sample, refusal):
    assert refusal("inspect", sample("inspect", "pop*").read_bytes()) == "missing-metric: out has no scores."


def test_trec_equals_trec_eval_for_each_query_and_overall(gatebot, sample, read):
    run, qrels = sample("trec", "results.test"), sample("trec", "qrels.test")
    rows, judged = read("trec", run.read_bytes()), parse_qrels(qrels.read_bytes(), "qrels")
    for query, row in rows.items():
        ranking.grade(Case(query, {"expected": judged[query]}, ""), row, TREC_NAMES.values())
    flags = [word for name in TREC_NAMES.values() for word in ("--metric", name)]
    ran = gatebot("compare", run, run, "--format", "trec", "--qrels", qrels, "--json", *flags)

    ours = {(metric, query): score for query, row in rows.items() for metric, score in row.scores.items()}
    ours |= {
        (name, "all"): m["base"] for name, m in zip(TREC_NAMES.values(), ran.json["metrics"], strict=True)
    }
    lines = map(str.split, sample("trec", "out.test.aq").read_text().splitlines())
    theirs = {(TREC_NAMES[name], query): float(value) for name, query, value in lines if name in TREC_NAMES}
    assert ours == pytest.approx(theirs, abs=5e-5)


@pytest.mark.parametrize(("format", "pattern"), FILES)
def test_any_other_reader_names_the_right_format(sample, refusal, format, pattern):
    data = sample(format, pattern).read_bytes()
    for other in READERS.keys() - {format}:
        assert refusal(other, data).startswith(f"wrong-format: out looks like the {format} format")


@pytest.mark.parametrize(
    ("format", "text"), [("jsonl", '{"id": 1}\n{"id": 2}\n'), ("csv", "Results\n ID ;f1\n1;0,5\n")]
)
def test_gatebots_own_formats_are_named_too(refusal, format, text):
    for other in READERS.keys() - {format}:
        assert f"looks like the {format} format" in refusal(other, text)


def test_compare_without_a_format_names_the_flag(gatebot, sample):
    ran = gatebot("compare", sample("junit"), sample("junit"))
    assert ran.code == 2
    assert "--format junit" in " ".join(ran.text.split())


@pytest.mark.parametrize(("format", "pattern"), [each for each in FILES if not each[1].endswith(".eval")])
def test_a_file_saved_on_windows_gives_the_same_rows(sample, read, format, pattern):
    def content(data):
        return json.dumps([(r.id, r.scores, r.fields, r.error) for r in read(format, data).values()])

    data = sample(format, pattern).read_bytes()
    assert content(b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n\r\n").rstrip()) == content(data)
