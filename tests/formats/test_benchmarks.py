"""The readers of benchmarks and of METRIC lines."""

import json

import pytest

from tests.support.needs import shared


def list_seconds(rows):
    return {case: row.error or row.scores["seconds"] for case, row in rows.items()}


@pytest.mark.shared_data
@pytest.mark.parametrize(
    ("file", "cases", "name", "seconds"),
    [
        ("go/old.txt", 2, "BenchmarkEncode/format=json", 1.718e-06),
        ("go/new.txt", 2, "BenchmarkEncode/format=json", 1.4225e-06),
        ("criterion/many.txt", 5, "tracing_file", 1.8019e-05),
        ("criterion/libtest.txt", 2, "bench_fib_20", 1.8149e-05),
        ("criterion/bencher-style.txt", 4, "Create Realm", 3.29e-07),
        ("google-benchmark/fib.json", 2, "fib_10", 2.14990e-07),
        ("jmh/hello.json", 1, "wellHelloThere (thrpt)", 1 / 3.37624e9),
    ],
)
def test_published_files_give_their_tools_figures(read, file, cases, name, seconds):
    rows = read(file.partition("/")[0], shared(f"benchmarks/{file}").read_bytes())
    (found,) = [time for case, time in list_seconds(rows).items() if case.endswith(name)]
    assert (len(rows), found) == (cases, pytest.approx(seconds, rel=1e-5, abs=0))


def test_go_reads_past_a_benchmarks_own_output_and_keeps_every_unit(sample, read):
    rows = read("go", sample("go", "count2.txt").read_bytes())
    assert rows["example.com/toy/a::BenchmarkNoisy"].scores == pytest.approx(
        {"seconds": (126.5 + 211.6) / 2e9, "hits/op": 0.5, "B/op": 12.5, "allocs/op": 1}
    )
    assert {"example.com/toy/a::BenchmarkJoin/size-10", "example.com/toy/b::BenchmarkJoin"} < rows.keys()


def test_go_drops_the_processors_unless_they_tell_cases_apart(sample, read):
    names = {"BenchmarkSort/size-10", "BenchmarkSort/size-100"}
    for suffix in ("", "-8"):
        assert read("go", "".join(f"{name}{suffix} 1 5 ns/op\n" for name in names)).keys() == names
    assert len(read("go", sample("go", "processors.txt").read_bytes())) == 10


def test_go_knows_each_units_direction(gatebot, tmp_path):
    file = tmp_path / "out"
    file.write_text("BenchmarkA-2 1 5 ns/op 3 MB/s 8 B/op\n")
    flags = [word for name in ("seconds", "MB/s", "B/op") for word in ("--metric", name)]
    ran = gatebot("compare", file, file, "--format", "go", "--goal", "hold", "--json", *flags)
    assert [row["better"] for row in ran.json["metrics"]] == ["lower", "higher", "lower"]


@pytest.mark.parametrize(
    ("format", "file", "errored"),
    [
        ("go", "failed.txt", ["example.com/toy/a::BenchmarkChecked", "example.com/toy/b"]),
        ("criterion", "libtest_failed.txt", ["checked"]),
        ("google-benchmark", "with_error.json", ["Slow"]),
    ],
)
def test_a_failure_is_an_error_and_never_a_time(sample, read, format, file, errored):
    assert [
        case for case, row in read(format, sample(format, file).read_bytes()).items() if row.error
    ] == errored


def test_criterion_takes_the_middle_estimate_of_a_time(sample, read, refusal):
    rows = read("criterion", sample("criterion").read_bytes())
    assert list_seconds(rows) == pytest.approx(
        {"short": 107.18e-9, "a group with a long name/long": 102.19e-6}
    )
    assert "cycles, which is no unit of time" in refusal("criterion", "a time: [1 cycles 2 cycles 3 cycles]")


def test_criterion_tells_targets_apart_and_notices_a_panic(read):
    target = "Running benches/{0}.rs (target/release/deps/{0}-0123456789abcdef)\nsum time: [1 s 2 s 3 s]\n"
    rows = read("criterion", target.format("a") + target.format("b") + "thread 'main' panicked at b.rs")
    assert list(rows) == ["sum (a)", "sum (b)", "cargo bench"]


def test_google_benchmark_gives_its_own_mean_with_or_without_the_repetitions(sample, read):
    report = json.loads(sample("google-benchmark").read_text())
    means = [run for run in report["benchmarks"] if run.get("aggregate_name") == "mean"]
    printed = {run["run_name"]: run["real_time"] / {"ns": 1e9, "ms": 1e3}[run["time_unit"]] for run in means}
    for content in (report, report | {"benchmarks": means}):
        assert list_seconds(read("google-benchmark", content)) == pytest.approx(printed)


def test_jmh_turns_rates_and_times_into_seconds(sample, read):
    assert list_seconds(read("jmh", sample("jmh").read_bytes())) == pytest.approx(
        {
            "toy.Sums.sum (thrpt, size=10)": 2e-6,
            "toy.Sums.sum (avgt, size=10)": 2e-6,
            "toy.Sums.sum (avgt, size=1000)": 5e-6,
        }
    )


@pytest.mark.parametrize("setting", ["threads", "measurementBatchSize"])
def test_jmh_does_not_pair_scores_that_count_other_work(sample, read, setting):
    results = json.loads(sample("jmh").read_text())
    changed = [result | {setting: 4} for result in results]
    assert read("jmh", results).keys().isdisjoint(read("jmh", changed))


@pytest.mark.parametrize("score", ["NaN", "+INF", "-INF", 0])
def test_jmh_has_no_time_for_a_score_that_is_no_measurement(read, score):
    result = {"benchmark": "b", "mode": "thrpt", "primaryMetric": {"score": score, "scoreUnit": "ops/s"}}
    assert read("jmh", [result])["b (thrpt)"].error


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        (b"\xff junk\nMETRIC a=1e-3\nnot a METRIC b=2", {"a": 0.001}),
        (b"50%\r\x1b[1mMETRIC\x1b[0m  a = -2  b=true ", {"a": -2, "b": 1}),
        (b"METRIC a=1,234\nMETRIC b=12 ms", {"a": "1,234", "b": "12 ms"}),
    ],
)
def test_metric_lines(read, text, scores):
    assert read("metrics", text)["run"].scores == scores


def test_a_metric_printed_twice_or_not_at_all(read, refusal):
    assert "line 3, prints a again, after line 1" in refusal("metrics", "METRIC a=1\n\nMETRIC a=2")
    assert "no line `METRIC name=value`" in read("metrics", "Traceback")["run"].error
