"""Each format's sample files: gatebot's own in tests/data, and those that other projects published."""

import json
from typing import get_args

import pytest

from gatebot.formats import READERS
from gatebot.formats.qrels import parse_qrels
from gatebot.graders import ranking
from gatebot.model.case import Case
from gatebot.model.suite import Format
from tests.support.needs import DATA, shared

OWN = [  # file, cases, rounds, means with an errored case as 0
    ("promptfoo/generated_repeat3.json", 4, 3, {"score": 0.375, "success": 0.25}),
    ("inspect/generated_epochs_errors.json", 4, 2, {"match": 0.375}),
    ("inspect/generated_epochs_errors_zstd.eval", 4, 2, {"match": 0.375}),
    ("lm-eval/samples_demo_mc.jsonl", 20, 1, {"acc": 0.4}),
    ("deepeval/generated_test_run.json", 4, 1, {"Demo": 0.45}),
    ("deepeval/generated_latest_test_run.json", 4, 1, {"Demo": 0.45}),
    ("junit/pytest_generated.xml", 5, 1, {"passed": 2 / 5}),
    ("pytest-benchmark/sums.json", 3, 1, {"seconds": (2.415e-07 + 9.1912e-07 + 1.694898e-05) / 3}),
    ("hyperfine/sleeps.json", 2, 1, {"seconds": (0.011703903 + 0.021809807) / 2}),
    ("swe-bench/report.json", 5, 1, {"resolved": 2 / 5}),
    ("tau-bench/results.json", 4, 2, {"reward": 0.5}),
    ("go/count2.txt", 5, 1, {"seconds": (87.92 + 142.65 + 169.05 + 162 + 180.4) / 5e9}),
    ("criterion/libtest.txt", 3, 1, {"seconds": (0.69 + 4249.92 + 15.38) / 3e9}),
    ("google-benchmark/repeated.json", 3, 1, {"seconds": None}),
    ("jmh/sums.json", 3, 1, {"seconds": 3e-6}),
    ("metrics/training.txt", 1, 1, {"loss": 0.4375, "accuracy": 0.875}),
]
PUBLISHED = [
    ("inspect/log_formats.eval", 1, 1, {"match": 0}),
    ("pytest-benchmark/four.json", 4, 1, {"seconds": None}),
    ("hyperfine/two.json", 2, 1, {"seconds": (0.107534464 + 0.208513999) / 2}),
    ("swe-bench/agentless.lite_eval_20_no_test_patch.json", 18, 1, {"resolved": 3 / 18}),
    ("swe-bench/agentless.lite_eval_20_with_test_patch.json", 18, 1, {"resolved": 4 / 18}),
    ("tau-bench/gpt-4o-airline.slim.json", 50, 4, {"reward": 0.42}),
]
SAMPLES = [*OWN, *(pytest.param(*row, marks=pytest.mark.shared_data) for row in PUBLISHED)]
OWN_FILES = [*(row[0] for row in OWN), "trec/toy.run"]
PUBLISHED_FILES = [*(row[0] for row in PUBLISHED), "trec/results.test"]
FILES = [*OWN_FILES, *(pytest.param(file, marks=pytest.mark.shared_data) for file in PUBLISHED_FILES)]
TEXT_FILES = [
    *(file for file in OWN_FILES if not file.endswith(".eval")),
    *(
        pytest.param(file, marks=pytest.mark.shared_data)
        for file in PUBLISHED_FILES
        if not file.endswith(".eval")
    ),
]
IR_MEASURES_NAMES = {"nDCG@10": "ndcg@10", "RR": "mrr", "P@10": "precision@10", "AP": "map"}
TREC_NAMES = {"ndcg_cut_10": "ndcg@10", "recip_rank": "mrr", "P_10": "precision@10", "map": "map"}


def locate(file):
    """Return the format and the path of a sample."""
    path = DATA / "formats" / file if file in OWN_FILES else shared(f"formats/{file}")
    return path.parent.name, path


def test_every_format_has_a_reader():
    assert set(READERS) == set(get_args(Format))


def test_every_tools_format_has_a_sample_in_the_repository():
    assert {locate(file)[0] for file in OWN_FILES} == READERS.keys() - {"jsonl", "csv"}


@pytest.mark.parametrize(("file", "cases", "rounds", "means"), SAMPLES)
def test_compare_and_suites_find_the_known_values(gatebot, read, file, cases, rounds, means):
    format, path = locate(file)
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


def test_timings_are_each_benchmarks_mean(read):
    fib = read("pytest-benchmark", shared("formats/pytest-benchmark/four.json").read_bytes())[
        "bench.py::test_fib_1"
    ]
    sleeps = read("hyperfine", shared("formats/hyperfine/two.json").read_bytes()).values()
    assert [row.scores["seconds"] for row in (fib, *sleeps)] == pytest.approx(
        [1.499561e-07, 0.107534464, 0.208513999]
    )


def test_a_published_inspect_log_without_scores_is_refused(refusal):
    log = shared("formats/inspect/popularity.eval").read_bytes()
    assert refusal("inspect", log) == "missing-metric: out has no scores."


def test_an_inspect_log_without_scores_is_refused(sample, refusal):
    log = json.loads(sample("inspect", "*.json").read_text())
    log["samples"] = [each | {"scores": {}, "error": None} for each in log["samples"]]
    assert refusal("inspect", log) == "missing-metric: out has no scores."


@pytest.fixture
def score_run(gatebot, read):
    """Score a TREC run, by metric and query as a suite does, and for the query "all" as `compare` does."""

    def score(run, qrels):
        metrics = TREC_NAMES.values()
        rows = read("trec", run.read_bytes())
        judged = parse_qrels(qrels.read_bytes(), "qrels")
        for query, row in rows.items():
            ranking.RankingGrader().grade_row(Case(query, {"expected": judged[query]}, ""), row, metrics)
        scores = {
            (metric, query): score for query, row in rows.items() for metric, score in row.scores.items()
        }

        flags = [word for name in metrics for word in ("--metric", name)]
        ran = gatebot("compare", run, run, "--format", "trec", "--qrels", qrels, "--json", *flags)
        for name, shown in zip(metrics, ran.json["metrics"], strict=True):
            scores[name, "all"] = shown["base"]
        return scores

    return score


def test_trec_equals_ir_measures_for_each_query_and_overall(score_run):
    folder = DATA / "formats/trec"
    lines = map(str.split, (folder / "ir_measures.tsv").read_text().splitlines())
    theirs = {(IR_MEASURES_NAMES[name], query): float(value) for query, name, value in lines}
    assert score_run(folder / "toy.run", folder / "toy.qrels") == pytest.approx(theirs, abs=5e-5)


def test_trec_equals_trec_eval_for_each_query_and_overall(score_run):
    folder = shared("formats/trec")
    lines = map(str.split, (folder / "out.test.aq").read_text().splitlines())
    theirs = {(TREC_NAMES[name], query): float(value) for name, query, value in lines if name in TREC_NAMES}
    assert score_run(folder / "results.test", folder / "qrels.test") == pytest.approx(theirs, abs=5e-5)


@pytest.mark.parametrize("file", FILES)
def test_any_other_reader_names_the_right_format(refusal, file):
    format, path = locate(file)
    data = path.read_bytes()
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


@pytest.mark.parametrize("file", TEXT_FILES)
def test_a_file_saved_on_windows_gives_the_same_rows(read, file):
    format, path = locate(file)

    def content(data):
        return json.dumps([(r.id, r.scores, r.fields, r.error) for r in read(format, data).values()])

    data = path.read_bytes()
    assert content(b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n\r\n").rstrip()) == content(data)
