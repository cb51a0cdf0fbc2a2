import os
import re
import subprocess
import sys
from html.parser import HTMLParser

import click
import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import example, given
from hypothesis import strategies as st
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from gatebot.model.artifacts import ArtifactFinding, ArtifactReport
from gatebot.model.base import Reason
from gatebot.model.protection import Approval, ProtectedChange
from gatebot.model.verdict import CaseError, CaseMove, Verdict
from gatebot.report import escaping, markdown, terminal, wording
from gatebot.text import printable
from tests.report.verdicts import EDITED, KINDS, NO_GAIN, SUITE, gated, metric
from tests.support.needs import program

URL = "https://example.invalid/runs/1"


class MarkdownFile(SingleFileSnapshotExtension):
    file_extension = "md"
    _write_mode = WriteMode.TEXT


@pytest.mark.parametrize("kind", KINDS)
def test_comment(kind, snapshot):
    assert markdown.render(KINDS[kind]) == snapshot(extension_class=MarkdownFile)


@pytest.mark.parametrize("kind", KINDS)
def test_terminal(kind, snapshot):
    shown = click.unstyle(terminal.render(KINDS[kind]))
    assert f"```text\n{shown}\n```\n" == snapshot(extension_class=MarkdownFile)


class Page(HTMLParser):
    """What GitHub's Markdown parser makes of a comment, with raw HTML left in."""

    def __init__(self, text):
        super().__init__()
        self.elements, self.prose, self.text, self.in_code = [], "", "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(text, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attributes):
        self.in_code = tag == "code"
        if tag != "code":
            self.elements.append((tag, attributes))

    def handle_endtag(self, tag):
        self.in_code = False

    def handle_comment(self, data):
        self.elements.append(("comment", data))

    def handle_data(self, data):
        self.text += data
        self.prose += " " if self.in_code else data


def filled(text, rows=2, **fields):
    """A verdict with `text` wherever a candidate or a configuration has a say."""
    reason = Reason(code="regression", message=text, advice=text)
    change = ProtectedChange(path=text, rule=text, kind="added")
    error = CaseError(id=text, arm="candidate", message=text, rounds=1)
    moved = [CaseMove(id=text, base=0, candidate=1)] * 2
    finding = ArtifactFinding(file=text, pointer=text, message=text)
    usual = {
        "artifacts": ArtifactReport(files=1, total=rows, findings=[finding] * rows, unmatched=[text]),
        "protected": EDITED.replace(changes=[change] * rows, approval=Approval(method="trailer", by=text)),
        "suites": [SUITE.replace(suite=text, errored={"candidate": 2}, errors=[error] * 2)] * rows,
        "metrics": [metric(suite=text, metric=text, moved=moved, passed=False, more_rounds=3)] * rows,
        "command": text,
    }
    return gated(*[reason] * rows, reason.replace(code="protected-change"), **usual | fields)


TRICKS = [
    *"`|\\*_~[]()<>&#@$!:-+=. \n\r\t\x00\x1b\x85\u2028\u202ea1",
    *("``", "```", "`" * 90, "    ", "\\|", "1. ", "1)", "- [x] ", "---", "===", "> ", "[^1]", "[a]: b"),
    *("[a](http://a.invalid)", "![a](b)", "<img src=a>", "<!--", "</details>", "</sub>", "&#64;a", "&lt;"),
    *("@octocat", "a@b.invalid", "www.a.invalid", "https://a.invalid", "#12", "GH-12", ":tada:", "$a$"),
    *("deadbeef1234", "::error::a", "\n::stop-commands::a", "##[error]a", "\x1b[2J", "\x1b]8;;a\x07"),
]
hostile = st.lists(st.sampled_from(TRICKS) | st.text(max_size=3), min_size=1, max_size=8).map("".join)
hostile = hostile.filter(lambda text: text.strip(" "))


def each_trick(test):
    for trick in filter(str.strip, TRICKS):
        test = example(trick)(test)
    return test


@each_trick
@given(hostile)
def test_hostile_text_adds_nothing_to_the_comment(text):
    for vary in (
        lambda verdict: verdict,
        lambda verdict: verdict.replace(status="pass", reasons=[], metrics=[]),
    ):
        page = Page(markdown.render(vary(filled(text)), URL))
        assert page.elements == Page(markdown.render(vary(filled("a")), URL)).elements
        # GitHub links these after parsing, anywhere but in code.
        assert not re.search(r"@\w|#\d|GH-\d|://|:tada:|\$|\bdeadbeef", page.prose)


@each_trick
@given(hostile)
def test_hostile_text_commands_neither_terminal_nor_runner(text):
    own_colours = re.compile(r"\x1b\[(0|1|2|3[123])m")
    verdict = filled(text)
    for shown in (terminal.render(verdict), terminal.render_headline(verdict), markdown.render(verdict)):
        for line in own_colours.sub("", shown).split("\n"):
            assert line.isprintable()
            assert "##[" not in line
            assert not line.lstrip().startswith("::")
    assert terminal.render(verdict).count("\n") == terminal.render(filled("a")).count("\n")


@given(hostile)
def test_escaping_loses_nothing(text):
    line = printable(text)
    assert line in Page(f"| a |\n|-|\n| {escaping.escape_cell(text, 1000)} |").text
    assert Page(escaping.escape_prose(text)).text.replace("`", "").split() == line.replace("`", "").split()


def test_backticked_commands_are_code():
    assert escaping.escape_prose("Run `git fetch --all` (see a_b).") == r"Run `git fetch --all` (see a\_b)."


@pytest.mark.parametrize("text", ["name", "*" * 5000, "\U000e0001" * 5000], ids=["short", "long", "spelled"])
def test_a_huge_verdict_is_cut_to_fit(text):
    comment = markdown.render(filled(text, rows=2000), URL)
    assert len(comment) < 65_000
    assert comment.startswith("### ⛔ gatebot: blocked")
    assert f"more, in [the run]({URL})." in comment
    assert EDITED.digest in comment
    assert "not sandboxed" in comment


def test_the_metric_that_blocks_is_never_cut():
    metrics = [metric()] * 200 + [metric(metric="culprit", outcome="regressed", passed=False)]
    assert "| `search/culprit`" in markdown.render(KINDS["regressed"].replace(metrics=metrics))


def test_errored_cases_are_never_folded():
    comment = markdown.render(KINDS["errored-cases"])
    assert comment.index("os.walk") < comment.index("<details>")


def test_only_allowed_ways_to_approve_are_offered():
    verdict = KINDS["protected-change"].replace(protected=EDITED.replace(approvals=["signature"]))
    for shown in (markdown.render(verdict), terminal.render(verdict)):
        assert f"Eval-Change-Digest: {EDITED.digest}" in shown
        assert "Eval-Change-Approved" not in shown


@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        ({"goal": "watch"}, "Every metric is only watched, so none had to improve or hold."),
        (
            {"goal": "hold", "outcome": "inconclusive"},
            "No harm beyond the margin was shown in search/ndcg@10.",
        ),
    ],
)
def test_a_pass_claims_no_more_than_was_shown(fields, sentence):
    assert wording.format_headline(gated(metrics=[metric(**fields)])).startswith(f"{sentence} Caution:")


@pytest.mark.parametrize("method", ["signature", "trailer"])
def test_the_lines_to_paste_do_approve(gatebot, repo, tmp_path, method):
    key = tmp_path / ".ssh/id_ed25519"
    key.parent.mkdir()
    subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    base = {
        "gatebot.toml": f'[protect]\npaths = ["evals/**"]\napprovals = ["{method}"]\n',
        ".github/allowed_signers": f"test@example.invalid {key.with_suffix('.pub').read_text()}",
    }
    repo.commit("main", base)
    repo.commit("topic", {"evals/answers": "42"})
    repo.checkout("topic")
    repo.git("config", "user.name", "Test")
    repo.git("config", "user.email", "test@example.invalid")

    blocked = Verdict.model_validate_json(gatebot("protect", "main", "topic", "--json", cwd=repo.path).stdout)
    (script,) = re.findall(r"```sh\n(.*?)```", markdown.render(blocked), re.DOTALL)
    subprocess.run(["sh", "-ec", script], cwd=repo.path, env=os.environ | {"HOME": str(tmp_path)}, check=True)
    ran = gatebot("protect", "main", "topic", "--json", cwd=repo.path)
    assert (ran.code, ran.json["protected"]["approval"]["method"]) == (0, method)


def test_the_terminal_view_imports_nothing_heavy():
    script = "import sys, gatebot.report.terminal; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"rich", "jinja2", "numpy", "scipy"} & set(loaded.stdout.split())


def test_the_same_advice_is_given_once():
    verdict = gated(NO_GAIN, NO_GAIN.replace(message="Nor did mrr."))
    for shown in (markdown.render(verdict), terminal.render(verdict)):
        assert (shown.count("Nor did mrr."), shown.count("Close the pull request")) == (1, 1)
