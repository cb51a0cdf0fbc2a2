import pytest

from gatebot.errors import GateError
from gatebot.model.base import parse_duration
from gatebot.model.parse import parse_config
from tests.support.project import config

SEALED = {"source": "/cases.jsonl", "digest": "sha256:" + "0" * 64, "token_env": "TOKEN"}
SECOND_SUITE = '[suites.speed]\ncases = "evals/cases.jsonl"\nrun = "x"\nmetrics.f.goal = "watch"'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "needs a [protect] table or at least one suite"),
        ("[protect", "is not TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("[protcet]", "protcet is not a key that gatebot knows. Did you mean protect?"),
        (config(round=3), "suites.main.round is not a key that gatebot knows. Did you mean rounds?"),
        (config(dependencies={"run": "x"}), "suites.main.dependencies belongs at the top of the file"),
        ('[protect]\nsetup = "x"', "protect.setup belongs at the top of the file, above the first [table]."),
        (config(grader={"rn": "x"}), "Did you mean run?"),
        (
            config(grader="exact"),
            "suites.main.grader: input should be 'ranking', 'answers', 'checks', 'effects' or",
        ),
        (config(grader={"run": 1}), "suites.main.grader.run: input should be a valid string"),
        ("protect = true", "protect: it should have keys, such as paths, "),
        (config(metrics={"f@1": {"gaol": "watch"}}), 'metrics."f@1".gaol is not a key'),
        (config(metrics={"f": {"margin": 0}}), "metrics.f.goal is missing"),
        (config(metrics={"f": {"goal": "hold"}}), "needs a `margin`"),
        (config(metrics={"f": {"goal": "hold", "margin": "0.1"}}), "margin: input should be a valid number"),
        (
            config(metrics={"f": {"goal": "hold", "margin": 0}}).replace("margin = 0", "margin = nan"),
            "finite",
        ),
        (config(metrics={"f": {"goal": "watch", "min": 2, "max": 1}}), "`min` is above `max`"),
        (config(metrics={"f": {"goal": "hold", "margin": 5, "scale": "log"}}), "a fraction below 1"),
        (config(rounds=2), "2 rounds cannot measure noise"),
        (config(rounds=True), "valid integer"),
        (config(timeout="soon"), "is not a duration"),
        (config(cases="../cases.jsonl"), "inside the repository"),
        (config(grader="ranking"), "no metric 'accuracy'"),
        (config(grader="ranking", cases=None), "a grader needs `cases`"),
        (config("[confirm]\nrounds = 1", rounds=5), "one round cannot measure the noise of suites.main"),
        (config(holdout=SEALED, env=["TOKEN"]), "would hand the holdout's token to the arms"),
        (config(split="split.json") + SECOND_SUITE, "suites that share their cases need the same `split`"),
    ],
    ids=lambda value: value[-30:],
)
def test_mistakes_are_named(text, words):
    with pytest.raises(GateError) as raised:
        parse_config(text)
    assert raised.value.code == "invalid-config"
    assert words in raised.value.message


@pytest.mark.parametrize(
    ("text", "expected"), [("90s", 90), ("1h30m", 5400), ("500ms", 0.5), (" 7 d ", 604800)]
)
def test_durations(text, expected):
    assert parse_duration(text) == expected


def test_a_direction_that_is_turned_round_loses_its_built_in_worst():
    metrics = {"Toxicity": {"goal": "hold", "margin": 0, "better": "lower"}, "Recall": {"goal": "watch"}}
    parsed = parse_config(config(format="deepeval", metrics=metrics)).suites["main"].metrics
    assert [metric.worst for metric in parsed.values()] == [None, 0]
