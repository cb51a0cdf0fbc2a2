import pytest

from gatebot.errors import GateError
from gatebot.git import LINK, SUBMODULE, Repository
from gatebot.protect.policy import LEGACY_LIST, load_policy

SUITE = '[suites.s]\nrun = "true"\ncases = "{}"\nmetrics.m.goal = "watch"\n'


@pytest.fixture
def load(repo):
    def load(config, files=None, **links):
        tree = (files or {}) | {path.replace("_", "/"): (LINK, target) for path, target in links.items()}
        tree |= {"gatebot.toml": f"[protect]\n{config}"} if config is not None else {}
        return load_policy(Repository.open(repo.path), repo.commit("main", tree))

    return load


def protected(policy, *paths):
    return [path for path in paths if policy.find_rule(path)]


def test_no_policy(load):
    assert load(None, {"a": ""}) is None


def test_what_is_always_protected(load):
    policy = load('lists = ["list"]\nsigners = "keys"\n' + SUITE.format("c[1].jsonl"), {"list": "x"})
    always = [
        "gatebot.toml",
        ".github/a/b",
        "CODEOWNERS",
        "docs/CODEOWNERS",
        ".gitmodules",
        "a/.gitattributes",
    ]
    named = ["list", "keys", "c[1].jsonl", "x"]
    assert protected(policy, *always, *named, "c1.jsonl", "src/CODEOWNERS", LEGACY_LIST) == always + named


def test_the_legacy_list_takes_the_trailer(load):
    policy = load(None, {LEGACY_LIST: "\ufeff# note\r\n\r\na"})
    assert policy.config.protect.approvals == ["trailer"]
    assert protected(policy, "a", LEGACY_LIST, "b") == ["a", LEGACY_LIST]


@pytest.mark.parametrize(
    ("config", "files", "code", "words"),
    [
        ('lists = ["gone"]', {}, "invalid-config", "gone"),
        ('hidden = ["!a"]', {}, "invalid-pattern", "gatebot.toml, protect.hidden"),
        ('paths = [" "]', {}, "invalid-pattern", "protect.paths"),
        ('lists = ["list"]', {"list": b"a\n\xff"}, "not-utf-8", "line 2"),
        ('lists = ["list"]', {"list": "a\n" * 200_000}, "too-large", "limit"),
        (None, {"gatebot.toml": (LINK, "gone"), LEGACY_LIST: ""}, "invalid-config", "neither a file"),
    ],
)
def test_an_unreadable_policy_is_an_error(load, config, files, code, words):
    with pytest.raises(GateError, match=words) as error:
        load(config, files)
    assert error.value.code == code


def test_a_chain_of_links(load):
    policy = load('paths = ["evals"]', evals_a="../b", b="via/c", via="store")
    assert protected(policy, "store/c", "store/other") == ["store/c"]
    assert [policy.find_rule(path, LINK) for path in ("b", "via", "store")] == ["evals"] * 3


def test_links_inside_a_linked_folder(load):
    policy = load('paths = ["z/**"]', z_data="../data", data_more="../more")
    assert protected(policy, "data/a/b", "more/c", "src/a") == ["data/a/b", "more/c"]


def test_a_link_on_a_patterns_way(load):
    policy = load('paths = ["evals/*/gold", "t/**/key"]', evals="data", data_one="../first", t_a_b="../../u")
    wanted = ["data/two/gold", "first/gold", "u/v/key"]
    assert protected(policy, *wanted, "data/two/run.py", "first/run.py", "u/v/lock") == wanted


def test_dot_dot_follows_the_link_before_it(load):
    policy = load('paths = ["a"]', a="b/../gold", b="x/y")
    assert protected(policy, "x/gold", "gold") == ["x/gold"]


def test_links_that_lead_nowhere_or_are_not_protected(load):
    policy = load('paths = ["e"]', e_a="b", e_b="a", e_c="/src", e_d="../../src", latest="src")
    assert policy.find_rule("src", LINK) is policy.find_rule("latest", LINK) is None


def test_a_linked_configuration(load):
    assert (
        load(None, {"gatebot.toml": (LINK, "real"), "real": "[protect]"}).find_rule("real") == "gatebot.toml"
    )


def test_what_is_hidden(load):
    config = 'paths = ["graders"]\nhidden = ["tasks/*/gold"]\n' + SUITE.format("evals/cases.jsonl")
    policy = load(config, evals="data", tasks_a_gold="../../answers")
    hidden = ["data/cases.jsonl", "tasks/a/gold", "answers/1"]
    assert [p for p in [*hidden, "data/run.py", "graders/g.py", "gatebot.toml"] if policy.hides(p)] == hidden
    assert protected(policy, *hidden) == hidden
    assert not policy.hides("evals", LINK)
    assert policy.hides("tasks/b", SUBMODULE)
