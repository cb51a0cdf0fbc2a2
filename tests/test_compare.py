import csv
import json

import pytest

from tests.support.needs import shared
from tests.support.project import lines

BASE = [(f"{i}", r, 0.25 + i / 100) for r in (1, 2, 3) for i in range(8)]
CANDIDATE = [(case, r, score + 0.125 + (int(case) + r) % 3 / 100) for case, r, score in BASE]


def jsonl(rows):
    return lines({"id": case, "round": r, "scores": {"f1": score}} for case, r, score in rows)


def table(rows, header="id,round,f1", delimiter=",", mark="."):
    body = (delimiter.join([case, str(r), str(score).replace(".", mark)]) for case, r, score in rows)
    return "\n".join([header, *body]) + "\n"


@pytest.fixture
def compare(gatebot, tmp_path):
    def run(candidate, *flags, name="candidate.jsonl", base=None):
        (tmp_path / "base.jsonl").write_text(base or jsonl(BASE))
        (tmp_path / name).write_bytes(candidate if isinstance(candidate, bytes) else candidate.encode())
        return gatebot("compare", "base.jsonl", name, "--json", *flags)

    return run


def test_all_rounds_are_one_look_at_the_full_alpha(compare):
    ran = compare(jsonl(CANDIDATE))
    (row,) = ran.json["metrics"]
    assert (ran.code, row["outcome"], row["cases"], row["rounds"], row["alpha"]) == (
        0,
        "improved",
        8,
        3,
        0.05,
    )
    assert row["delta"] == pytest.approx(0.135)


def test_flags_set_the_question(compare):
    assert compare(jsonl(CANDIDATE), "--better", "lower").codes == ["regression"]
    assert compare(jsonl(CANDIDATE), "--better", "lower", "--goal", "hold", "--margin", "0.2").code == 0
    assert compare(jsonl(BASE)).codes == ["no-improvement"]
    assert compare(jsonl(BASE), "--goal", "hold").code == 0


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.jsonl", "\ufeff" + jsonl(CANDIDATE).replace("\n", "\r\n\r\n").rstrip()),
        ("c.jsonl", jsonl((int(case), str(r), score) for case, r, score in reversed(CANDIDATE))),
        ("c.csv", table(CANDIDATE)),
        ("c.CSV", "\ufeff" + table(CANDIDATE).replace("\n", "\r\n") + ",,\r\n"),
        ("c.csv", table(CANDIDATE, "Results, May\n\n ID ; Round ; F1 ", ";", ",")),
        ("c.tsv", table(CANDIDATE, "id\tround\tf1", "\t")),
    ],
)
def test_files_as_people_save_them_give_the_clean_result(compare, name, text):
    assert compare(text, name=name).json["metrics"] == compare(jsonl(CANDIDATE)).json["metrics"]


def test_true_is_one(compare):
    ran = compare(
        "id,f1\na,TRUE\nb,false\n", "--goal", "hold", name="c.csv", base=jsonl([("a", 1, True), ("b", 1, 0)])
    )
    assert (ran.code, ran.json["metrics"][0]["candidate"]) == (0, 0.5)


@pytest.mark.parametrize(
    ("name", "text", "exit_code", "code", "words"),
    [
        ("c.jsonl", jsonl(CANDIDATE)[:-20], 2, "invalid-results", "line 24, is not JSON: the file stops"),
        ("c.jsonl", "[" * 100_000, 2, "invalid-results", "line 1"),
        ("c.jsonl", jsonl(CANDIDATE).encode("utf-16"), 2, "not-utf-8", "line 1"),
        ("c.jsonl", "", 2, "no-cases", "no rows"),
        ("c.jsonl", jsonl(CANDIDATE[:16]), 2, "round-mismatch", "1, 2, 3"),
        ("c.jsonl", jsonl([*CANDIDATE, CANDIDATE[0]]), 1, "repeated-case", "line 25"),
        (
            "c.jsonl",
            jsonl([("0", 1, float("nan")), *CANDIDATE[1:]]),
            1,
            "non-finite-score",
            "line 1, has f1 = NaN",
        ),
        ("c.jsonl", jsonl([("0", 1, 10**400), *CANDIDATE[1:]]), 1, "non-finite-score", "line 1"),
        ("c.jsonl", jsonl([("0", 1, "1"), *CANDIDATE[1:]]), 1, "invalid-score", "not a number"),
        ("c.jsonl", jsonl(CANDIDATE[1:]), 1, "case-errors", "0: missing"),
        ("c.csv", "id,round,f1\n0,1,0,5\n", 2, "invalid-results", "line 2, has 4 cells"),
        ("c.csv", 'id,round,f1\n0,1,"1,234"\n', 2, "invalid-results", "decimals or thousands"),
        ("c.csv", "id;round;f1\n0;1;1.234\n1;1;0,5\n", 2, "invalid-results", "line 3, mixes decimal marks"),
        ("c.csv", "id,f1\n0,1\nTotal,1\n", 2, "invalid-results", "line 3, looks like a summary"),
        ("c.csv", "case,f1\n0,1\n", 2, "invalid-results", "no header with an id column"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_named_with_their_cause(compare, name, text, exit_code, code, words):
    ran = compare(text, name=name)
    assert (ran.code, ran.codes) == (exit_code, [code])
    assert words in ran.message


def test_leaving_out_hard_cases_does_not_pay(compare):
    ran = compare(jsonl(row for row in CANDIDATE if int(row[0]) > 3), "--worst", "0")
    assert (ran.code, ran.json["metrics"][0]["cases"]) == (1, 8)
    assert ran.json["suites"][0]["errored"]["candidate"] == 4


def test_cases_that_only_the_candidate_has_are_counted_and_ignored(compare):
    ran = compare(jsonl([*BASE, ("easy", 1, 100)]))
    assert (ran.codes, ran.json["suites"][0]["ignored"]) == (["no-improvement"], 1)


def test_a_mistyped_metric_or_flag_is_an_error(compare):
    ran = compare(jsonl(CANDIDATE), "--metric", "f2")
    assert (ran.code, ran.codes) == (2, ["missing-metric"])
    assert "only f1" in ran.message
    for flags in (["--margin", "nan"], ["--margin", "-1"], ["--alpha", "0.9"], ["--no-such-flag"]):
        assert compare(jsonl(CANDIDATE), *flags).codes == ["usage"]


def test_real_trials_of_one_agent_show_no_gain_over_one_another(compare):
    with shared("scores/taubench_airline_success.csv").open() as file:
        rows = [(row["case"], int(row["trial"]), float(row["score"])) for row in csv.DictReader(file)]
    base, candidate = ([(c, t % 2, s) for c, t, s in rows if t // 2 == half] for half in (0, 1))
    ran = compare(jsonl(candidate), base=jsonl(base))
    (row,) = ran.json["metrics"]
    assert (ran.codes, row["cases"], row["rounds"]) == (["no-improvement"], 50, 2)
    assert (row["base"] + row["candidate"]) / 2 == pytest.approx(0.42)


def test_a_known_metric_brings_its_direction(compare):
    base, slower = (jsonl(rows).replace("f1", "latency_ms") for rows in (BASE, CANDIDATE))
    assert compare(slower, base=base).codes == ["regression"]


def test_a_base_file_that_was_cut_short_is_no_yardstick(compare):
    assert compare(jsonl(CANDIDATE[:8]), base=jsonl(BASE[:3])).codes == ["case-mismatch"]


def test_files_with_no_case_in_common_show_their_ids(compare):
    ran = compare(jsonl([("x", 1, 1)]), base=jsonl([("a", 1, 1)]))
    assert (ran.codes, "(a)" in ran.message, "(x)" in ran.message) == (["case-mismatch"], True, True)


def test_a_test_that_only_the_candidate_skips_is_no_pass(compare):
    def report(*endings):
        tests = (f'<testcase name="t{n}">{ending}</testcase>' for n, ending in enumerate(endings))
        return f"<testsuite>{''.join(tests)}</testsuite>"

    skip = "<skipped/>"
    ran = compare(
        report("", skip, skip, ""), "--format", "junit", "--goal", "hold", base=report("", "", skip, skip)
    )
    (row,) = ran.json["metrics"]
    assert (ran.code, row["cases"], row["base"], row["candidate"]) == (1, 2, 1, 0.5)


def test_trec_runs_are_judged_on_the_queries_of_the_qrels(compare, tmp_path):
    (tmp_path / "qrels").write_text("1 0 a 1\n2 0 b 1\n")
    base, candidate = "1 Q0 a 1 1 t\n2 Q0 b 1 1 t\n3 Q0 c 1 1 t\n", "1 Q0 a 1 1 t\n"
    flags = ("--format", "trec", "--qrels", "qrels")
    ran = compare(candidate, *flags, base=base)
    assert [(row["cases"], row["base"], row["candidate"]) for row in ran.json["metrics"]] == [(2, 1, 0.5)] * 3
    assert compare(base, *flags, base=candidate).codes == ["too-many-errors"]
    assert compare(base, *flags, "--metric", "budget_compliance", base=base).code == 2
    for wrong in (flags[:2], flags[2:], (*flags, "--metric", "ndcg")):
        assert compare(base, *wrong, base=base).codes == ["usage"]


@pytest.mark.parametrize("flags", [("--better", "lower"), ("--scale", "log")])
def test_a_tools_worst_of_zero_is_not_used_where_it_is_not_the_worst(compare, flags):
    def results(*tasks):
        return json.dumps([{"task_id": task, "trial": 0, "reward": 1, "info": {}} for task in tasks])

    ran = compare(results(1), "--format", "tau-bench", "--goal", "hold", *flags, base=results(1, 2))
    assert ran.codes == ["case-errors"]


def test_more_seconds_and_more_of_what_a_threshold_caps_are_no_gain(compare):
    slower = compare(jsonl(CANDIDATE).replace("f1", "seconds"), base=jsonl(BASE).replace("f1", "seconds"))

    def run(score):
        data = [{"name": "Toxicity", "score": score, "threshold": 0.5, "success": score < 0.5}]
        return json.dumps({"testCases": [{"name": f"t{n}", "metricsData": data} for n in range(8)]})

    assert slower.codes == compare(run(0.9), "--format", "deepeval", base=run(0.1)).codes == ["regression"]


def test_a_point_that_could_mark_thousands_is_refused_unless_another_number_settles_it(compare):
    rows = [(case, r, 900) for case, r, _ in BASE]
    text = table(rows, "id;round;f1", ";").replace("900", "1.500", 1)
    assert "the point could mark decimals or thousands" in compare(text, name="c.csv").message
    assert compare(text.replace("900", "0.900"), name="c.csv").code == 0


def test_its_advice_names_flags(compare):
    ran = compare(jsonl(CANDIDATE[:1]), base=jsonl(BASE[:1]))
    assert "pass `--claim panel` to speak of these alone." in ran.json["reasons"][0]["advice"]


def test_a_flag_at_odds_with_a_metrics_own_direction_is_a_usage_error(compare):
    times = "BenchmarkA-2 100 50 ns/op\nBenchmarkB-2 100 70 ns/op\n"
    ran = compare(times, "--format", "go", "--scale", "log", "--min-gain", "2", base=times)
    assert (ran.code, ran.codes) == (2, ["usage"])
    assert "fraction below 1" in ran.message
