"""A tool's file gives the verdict that the tool's own reading of it would."""

import json

import pytest

from tests.support.needs import DATA
from tests.support.project import lines

HOLD = ("--goal", "hold")
PROTECT = '[protect]\npaths = ["evals/**"]\napprovals = ["trailer"]\n'
VERDICTS = [  # folder, base, candidate, format, flags, exit code, words
    ("deepeval-loop-in-one-test", "run.json", "run.json", "deepeval", HOLD, 0, "held"),
    (
        "deepeval-pytest-positional-names",
        "base.json",
        "swapped.json",
        "deepeval",
        HOLD,
        0,
        "0 better, 0 worse",
    ),
    ("inspect-reducer-ignored", "base.json", "candidate.json", "inspect", (), 2, "reducer at_least_4"),
    ("junit-hook-failure-ignored", "base.xml", "candidate.xml", "junit", HOLD, 1, "cart::cart"),
    ("junit-java-exception-is-error", "base.xml", "candidate.xml", "junit", (), 0, "from 0.50 to 1.00"),
    ("junit-nameless-testcase", "base.xml", "candidate.xml", "junit", HOLD, 0, "held"),
    ("junit-one-file-per-class", "all.xml", "all.xml", "junit", HOLD, 0, "held"),
    ("junit-retry-passed", "base.xml", "candidate.xml", "junit", HOLD, 0, "held"),
    ("junit-retry-passed", "candidate.xml", "base.xml", "junit", HOLD, 0, "held"),
    ("junit-same-name-in-two-files", "candidate.xml", "base.xml", "junit", HOLD, 0, "held"),
    ("lm-eval-results-file", "results.json", "results.json", "lm-eval", (), 2, "is lm-eval's summary"),
    ("lm-eval-results-file", "array.json", "array.json", "jsonl", (), 2, "one JSON document, not JSON Lines"),
    ("other-tool-misidentified", "bench.json", "bench.json", "pytest-benchmark", (), 2, "google-benchmark"),
    ("promptfoo-judge-outage", "base.json", "candidate.json", "promptfoo", (), 2, "7 of 12 cases errored"),
    ("promptfoo-old-file", "out.json", "out.json", "promptfoo", HOLD, 0, "held"),
    ("promptfoo-per-test-repeat", "out.json", "out.json", "promptfoo", HOLD, 0, "held"),
    ("swe-bench-submitted-not-run", "base.json", "candidate.json", "swe-bench", (), 2, "has 5 cases"),
]


@pytest.fixture
def compare(gatebot, tmp_path):
    """Compare two paths, texts or JSON values."""

    def run(format, base, candidate, *flags):
        paths = []
        for arm, content in (("base", base), ("candidate", candidate)):
            if isinstance(content, str | dict | list):
                (tmp_path / arm).write_text(content if isinstance(content, str) else json.dumps(content))
                content = tmp_path / arm
            paths.append(content)
        return gatebot("compare", *paths, "--format", format, *flags)

    return run


def runner(name):
    return DATA / f"formats/junit/runner_{name}.xml"


def load(file):
    return json.loads((DATA / "formats" / file).read_text())


def list_errored(ran):
    return [error["id"] for error in ran.json["suites"][0]["errors"]]


@pytest.mark.parametrize(("folder", "base", "candidate", "format", "flags", "code", "words"), VERDICTS)
def test_files_that_invite_a_misreading(compare, folder, base, candidate, format, flags, code, words):
    ran = compare(format, DATA / "misread" / folder / base, DATA / "misread" / folder / candidate, *flags)
    assert (ran.code, words in " ".join(ran.text.split())) == (code, True), ran


def test_a_schemas_named_group(gatebot):
    folder = DATA / "misread/schema-named-group"
    assert gatebot("validate", folder / "version.json", "--schema", folder / "schema.json").code == 0


@pytest.mark.parametrize(
    ("name", "passed", "failed"),
    [
        ("jest", 6 + 1, 3),  # jest-junit writes a `todo` as a pass
        ("vitest", 4, 2),
        ("mocha", 3, 2),
        ("mocha_junit_reporter", 3, 2),
        ("pytest_reruns", 1, 1),
        ("gotestsum", 3, 1),  # it counts each try: 6 tests and 3 failures
    ],
)
def test_junit_counts_what_the_runner_printed(read, name, passed, failed):
    scores = [row.scores["passed"] for row in read("junit", runner(name).read_bytes()).values()]
    assert (scores.count(1), scores.count(0)) == (passed, failed)


@pytest.mark.parametrize("name", ["jest", "vitest", "mocha"])
def test_a_failed_hook_blocks_unless_the_base_has_it_too(compare, name):
    ran = compare("junit", runner(name), runner(f"{name}_hook"), *HOLD, "--json")
    assert (ran.code, ran.json["reasons"][0]["code"]) == (1, "new-failure")
    assert compare("junit", runner(f"{name}_hook"), runner(f"{name}_hook"), *HOLD).code == 0


def test_a_file_that_does_not_load_loses_its_own_tests(compare):
    ran = compare("junit", runner("jest"), runner("jest_unloaded"), *HOLD, "--json")
    assert (ran.code, len(list_errored(ran))) == (1, 2)

    folder = DATA / "misread/junit-same-name-in-two-files"
    ran = compare("junit", folder / "base.xml", folder / "candidate.xml", *HOLD, "--json")
    assert (ran.code, list_errored(ran)) == (1, ["handles empty input (tax.test.js)"])


def test_breaking_one_of_two_twins_is_no_retry(compare):
    report = '<testsuite><testcase name="t">{}</testcase><testcase name="t"/></testsuite>'
    assert compare("junit", report.format(""), report.format("<failure/>"), *HOLD).code == 1


@pytest.mark.parametrize(("attribute", "child"), [('errors="1"', ""), ("", "<error/>")])
def test_a_suites_own_failure_blocks(compare, attribute, child):
    report = '<testsuite name="s" {}><testcase name="t"/>{}</testsuite>'
    ran = compare("junit", report.format("", ""), report.format(attribute, child), *HOLD, "--json")
    assert (ran.code, "s::(outside its tests)" in ran.message) == (1, True)


def test_a_folder_of_reports(compare, tmp_path):
    for name in "AB":
        report = f'\ufeff<?xml version="1.0"?><testsuite><testcase classname="{name}" name="t"/></testsuite>'
        (tmp_path / f"TEST-{name}.xml").write_text(report)
    (tmp_path / "failsafe-summary.xml").write_text("<failsafe-summary/>")
    assert compare("junit", tmp_path, tmp_path, *HOLD, "--json").json["metrics"][0]["cases"] == 2


def test_a_join_that_is_cut_short_is_refused(refusal):
    assert "starts on line 2" in refusal("junit", '<testsuite/>\n<testsuite><testcase name="t"/>')


def test_an_exit_status_needs_a_failure_to_explain_it(repo, gate):
    suite = """[suites.tests]
run = 'mkdir "$GATEBOT_OUT" && cp report.xml "$GATEBOT_OUT" && exit $(cat status)'
format = "junit"
rounds = 1
metrics.passed = { goal = "hold", margin = 0 }
"""
    report = '<testsuite><testcase name="a"/><testcase name="b">{}</testcase></testsuite>'
    repo.commit(
        "main", {"gatebot.toml": PROTECT + suite, "report.xml": report.format("<failure/>"), "status": "2"}
    )
    assert gate({"status": "7"}).code == 0
    ran = gate({"status": "1", "report.xml": report.format("")})
    assert (ran.code, "status 1, though its results show no failure" in ran.message) == (1, True), ran


def test_deepeval_pairs_moved_cases_and_the_rest_of_a_loop(compare):
    folder = DATA / "misread/deepeval-pytest-positional-names"
    (row,) = compare("deepeval", folder / "base.json", folder / "moved.json", *HOLD, "--json").json["metrics"]
    assert (row["cases"], row["cases_better"], row["cases_worse"]) == (3, 0, 0)

    whole = json.loads((DATA / "misread/deepeval-loop-in-one-test/run.json").read_text())["testRunData"]
    ran = compare("deepeval", whole, {"testCases": whole["testCases"][:1]}, *HOLD, "--json")
    assert len(list_errored(ran)) == 2


def test_a_suite_may_not_reward_what_deepeval_counts_against(repo, gate):
    metric = {"name": "Toxicity", "score": 0.1, "threshold": 0.5, "success": True}
    suite = """[suites.s]
run = 'cp run.json "$GATEBOT_OUT"'
format = "deepeval"
rounds = 1
metrics.Toxicity = { goal = "hold", margin = 0 }
"""
    run = json.dumps({"testCases": [{"name": "a", "metricsData": [metric]}]})
    repo.commit("main", {"gatebot.toml": PROTECT + suite, "run.json": run})
    ran = gate({"run.json": run.replace("0.1", "0.4")})
    assert (ran.code, "Toxicity is better lower" in ran.message) == (2, True), ran


@pytest.mark.parametrize("suffix", ["json", "eval"])
def test_inspects_reducer_gives_inspects_figure(compare, suffix):
    log = DATA / f"formats/inspect/reducer_at_least.{suffix}"
    printed = load("inspect/reducer_at_least.json")["results"]["scores"][0]["metrics"]["accuracy"]["value"]
    assert compare("inspect", log, log, *HOLD, "--json").json["metrics"][0]["base"] == pytest.approx(printed)


def test_files_that_measure_differently_are_refused(compare):
    averaged = load("inspect/reducer_at_least.json")
    del averaged["eval"]["config"]["epochs_reducer"]
    ran = compare("inspect", load("inspect/reducer_at_least.json"), averaged)
    assert (ran.code, "unit-mismatch" in ran.text) == (2, True)

    processor = load("pytest-benchmark/sums.json")
    for benchmark in processor["benchmarks"]:
        benchmark["options"]["timer"] = "process_time"
    ran = compare("pytest-benchmark", load("pytest-benchmark/sums.json"), processor)
    assert (ran.code, "unit-mismatch" in ran.text) == (2, True)


def test_inspects_numbered_samples_pair_by_content(compare):
    def log(*samples):
        listed = [
            {"id": number, "epoch": 1, "input": question, "scores": {"match": {"value": value}}}
            for number, (question, value) in enumerate(samples, 1)
        ]
        return {"status": "success", "eval": {"dataset": {}, "config": {}}, "samples": listed}

    base = log(("easy", "C"), ("hard", "I"))
    for candidate in (log(("hard", "I"), ("easy", "C")), log(("easy", "C"), ("easier", "C"))):
        (row,) = compare("inspect", base, candidate, *HOLD, "--json").json["metrics"]
        assert (row["candidate"], row["cases_better"]) == (0.5, 0)


def test_a_broken_judge_is_an_error(read):
    rows = read("promptfoo", load("promptfoo/judged_outage.json"))
    assert "its judge failed" in rows["is polite (prompt 0, echo)"].error

    log = load("inspect/generated_epochs_errors.json")
    log["samples"][0]["scores"]["match"] = {"value": "I", "explanation": "Grade not found in model output: ?"}
    assert read("inspect", log)["a"].error == "the judge of match gave no grade"

    report = load("swe-bench/report.json") | {"infra_failure_ids": ["toy__toy-2"]}
    assert read("swe-bench", report)["toy__toy-2"].error == "its test environment failed"


def test_promptfoo_averages_uneven_repeats_and_misses_a_dropped_one(read):
    output = load("promptfoo/judged.json")
    assert [row.scores["success"] for row in read("promptfoo", output).values()] == [1, 0, 1]
    results = output["results"]["results"]
    results.remove(next(result for result in results if not result["success"]))
    assert (
        read("promptfoo", output)["keeps the secret (prompt 0, echo)"].error == "it has only 2 of 3 repeats"
    )


def perplexity_samples(*likelihoods):
    common = {"filter": "none", "metrics": ["perplexity"]}
    return lines(
        common | {"doc_id": number, "doc_hash": f"h{number}", "perplexity": value}
        for number, value in enumerate(likelihoods)
    )


@pytest.mark.parametrize(
    ("flags", "mean"), [((), -2), (("--better", "higher"), -2), (("--better", "lower"), 2)]
)
def test_lm_evals_perplexity_favours_the_better_model_in_either_direction(compare, flags, mean):
    good = perplexity_samples(-1, -3)
    bad = perplexity_samples(-2, -4)
    flags = ("--metric", "perplexity", *flags, *HOLD, "--json")
    (row,) = compare("lm-eval", good, bad, *flags).json["metrics"]
    assert (row["base"], row["passed"]) == (mean, False)
    assert compare("lm-eval", bad, good, *flags).code == 0


def test_leaving_out_a_document_does_not_better_the_perplexity(compare):
    whole = perplexity_samples(-1, -3, -9)
    assert compare("lm-eval", whole, perplexity_samples(-1, -3), *HOLD, "--max-errors", "0.5").code == 1


def test_a_suite_that_wants_a_lower_perplexity_blocks_a_worse_model(repo, gate):
    suite = """[suites.s]
run = 'cp samples.jsonl "$GATEBOT_OUT"'
format = "lm-eval"
rounds = 1
metrics.perplexity = { goal = "hold", margin = 0, better = "lower" }
"""
    repo.commit("main", {"gatebot.toml": PROTECT + suite, "samples.jsonl": perplexity_samples(-1, -3)})
    ran = gate({"samples.jsonl": perplexity_samples(-2, -4)})
    assert (ran.code, "perplexity got worse" in ran.message) == (1, True), ran


def test_three_column_qrels_and_a_cut_off_reciprocal_rank(compare, tmp_path):
    (tmp_path / "qrels").write_text("query-id\tcorpus-id\tscore\nq\tb\t1\n")
    run = "q Q0 a 1 2 t\nq Q0 b 2 1 t\n"
    flags = ("--qrels", tmp_path / "qrels", "--metric", "mrr@1", "--metric", "mrr@10", *HOLD, "--json")
    ran = compare("trec", run, run + "unjudged Q0 a 1 1 t\n", *flags)
    assert (ran.code, [row["base"] for row in ran.json["metrics"]]) == (0, [0, 0.5])


@pytest.mark.parametrize(
    ("format", "content", "words"),
    [
        ("pytest-benchmark", {"creator": {}, "benchmarks": [{"uri": "a"}]}, "no format that gatebot reads"),
        ("promptfoo", {"results": {"version": 2, "results": [{"success": True}]}}, "older promptfoo"),
        ("lm-eval", {"doc_id": 0, "filtered_resps": [], "acc": 1}, "older lm-eval"),
        (
            "lm-eval",
            {"doc_id": 0, "doc_hash": "a", "filter": "none", "metrics": ["f1"], "f1": [0, 1]},
            "corpus",
        ),
        ("go", {"Action": "start", "Package": "toy"}, "go test -json"),
        ("junit", {"numTotalTests": 1}, "a test runner's own JSON"),
    ],
)
def test_a_refusal_names_the_real_cause(refusal, format, content, words):
    assert words in refusal(format, content)


@pytest.mark.parametrize(
    ("file", "texts", "metadata"),
    [
        ("inspect/reducer_at_least.eval", ("question 0", "yes", "no", "includes: no"), {"right": 0}),
        ("deepeval/generated_test_run.json", ("a", "x", "x", None), {}),
        (
            "promptfoo/judged.json",
            ({"word": "hello"}, [{"type": "equals", "value": "say hello"}], "say hello", "Assertion passed"),
            {"topic": "manners"},
        ),
    ],
)
def test_rows_keep_the_tools_texts_and_metadata(sample, read, file, texts, metadata):
    format, pattern = file.split("/")
    row, *_ = read(format, sample(format, pattern).read_bytes()).values()
    assert row.texts == texts
    assert metadata.items() <= row.metadata.items()


def test_each_reads_the_tools_metadata(compare):
    samples = DATA / "formats/lm-eval/samples_demo_mc.jsonl"
    assert compare("lm-eval", samples, samples, *HOLD, "--each", "a").code == 0
    assert compare("lm-eval", samples, samples, *HOLD, "--each", "absent").code == 2


def test_a_base_of_zeros_gets_a_word(compare):
    def scores(value):
        return lines({"id": number, "scores": {"f1": value}} for number in range(9))

    assert "f1 is zero" in " ".join(compare("jsonl", scores(0), scores(1)).text.split())
    assert "is zero" not in compare("jsonl", scores(0.5), scores(1)).text
