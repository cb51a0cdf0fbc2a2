"""The pages in Chromium."""

import pytest

from gatebot.canary import history_page
from gatebot.report import html
from tests.report.verdicts import KINDS
from tests.support.browser import DESKTOP, PHONE, Tab, chromium
from tests.support.pages import write_history
from tests.support.project import answering, commit_base, lines, system
from tests.support.steps import Loop

MARKUP = [
    "<img src=x onerror=alert(1)>",
    "</template></script><script>alert(2)</script>",
    '"><b autofocus onfocus=alert(3) x="',
    "&lt;i&gt; {{ 7 * 7 }} `<u>`",
    "W" * 200,
]
# The lowest ratio between any text and the nearest background behind it, as WCAG defines it.
CONTRAST = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const light = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll("main *")].filter((e) => e.firstChild?.data?.trim()).map((e) => {
    const ratio = light(getComputedStyle(e)[e.matches("text") ? "fill" : "color"]) / light(behind(e));
    return Math.max(ratio, 1 / ratio);
  });
  return [Math.min(...ratios), light(behind(document.body))];
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def shared_tab(browser):
    return Tab(browser)


@pytest.fixture
def tab(shared_tab):
    shared_tab.problems.clear()
    yield shared_tab
    assert shared_tab.problems == []


def column(page, number):
    return page.locator(f".cases tbody tr > :nth-child({number})").all_text_contents()


def width(page):
    """With everything unfolded."""
    page.evaluate("document.querySelectorAll('details').forEach((each) => { each.open = true })")
    return page.evaluate("document.documentElement.scrollWidth")


def test_ten_thousand_cases_are_sorted_and_searched_by_keyboard(repo, gate, tab):
    commit_base(repo, system("5000"), cases=10_000)
    page = tab.open(gate(system("i * 7 % 10000")).folder / "report.html")
    keys, status = page.keyboard, page.locator(".pager [role=status]")
    assert (status.text_content(), column(page, 4)[0]) == ("Showing 20 of 10,000", "-5,000")

    def tab_to(text):
        for _ in range(12):
            keys.press("Tab")
            if page.evaluate("document.activeElement.textContent") == text:
                return
        pytest.fail(f"Tab does not reach {text}")

    tab_to("Case")
    keys.press("Enter")
    assert column(page, 1) == [f"q{i}" for i in range(20)]
    tab_to("Candidate")
    keys.press("Space")
    assert column(page, 3) == [str(i) for i in range(20)]
    keys.press("Space")
    assert column(page, 3)[:2] == ["9,999", "9,998"]
    assert page.locator("[aria-sort=descending]").all_text_contents() == ["Candidate"]
    tab_to("Show more")
    keys.press("Enter")
    assert status.text_content() == "Showing 220 of 10,000"
    assert page.locator("tr:focus td").nth(1).text_content() == "9,979"

    page.get_by_label("Which cases").select_option(label="Unchanged")
    assert column(page, 1) == ["q5000"]
    page.get_by_label("Find a case").fill("Q999")
    assert status.text_content() == "No case matches"
    page.get_by_label("Which cases").select_option(label="Better")
    assert column(page, 1) == [*(f"q{i}" for i in range(9999, 9989, -1)), "q999"]


def test_markup_in_ids_names_and_errors_stays_text(repo, gate, tab, browser):
    ids, name = [*(f"q{i}" for i in range(20)), *MARKUP, "a\u202eb"], "<i>x"
    files = {"evals/cases.jsonl": lines({"id": case, "input": i} for i, case in enumerate(ids))}
    metrics = {each: {"goal": "hold", "margin": 0.01, "worst": 0} for each in ("accuracy", name)}
    row = f"{{'scores': dict.fromkeys({list(metrics)}, 1)}}"
    commit_base(repo, answering(row), files, metrics=metrics)
    path = gate(answering(f"{{'error': {' '.join(MARKUP)!r}}} if i == 20 else {row}")).folder / "report.html"
    page = tab.open(path, PHONE)
    page.get_by_role("button", name="Show more").click()
    assert column(page, 1)[21:26] == [*MARKUP[1:], "a\\u202eb"]
    assert page.locator("#errors tbody tr > *").all_text_contents()[::3] == [MARKUP[0], " ".join(MARKUP)]
    assert page.locator("h3 code").all_text_contents() == ["main/accuracy", f"main/{name}"]
    assert (page.locator("img, i, u, [onfocus]").count(), page.locator("script").count()) == (0, 1)
    assert width(page) == PHONE["width"]
    folded = page.locator(".cases").last
    folded.get_by_label("Which cases").select_option(label="Errored")
    assert folded.locator("tbody th").all_text_contents() == [f"{MARKUP[0]}errored in the candidate"]

    plain = Tab(browser, java_script_enabled=False).open(path)
    assert plain.locator(".cases tbody tr:visible").count() == 20
    assert "The rest need JavaScript" in plain.locator(".pager").first.text_content()


def test_the_policy_stops_what_escaping_might_miss(tab, tmp_path):
    (tmp_path / "other.js").write_text("document.title = 'ran'")
    added = """<script>document.title = 'ran'</script><script src="other.js"></script>
        <style>h1 { display: none }</style><img src="other.png" onerror="document.title = 'ran'">"""
    (path := tmp_path / "report.html").write_text(
        html.render(KINDS["held"], {}).replace("<main>", f"<main>{added}")
    )
    page = tab.open(path)
    assert (page.title().startswith("gatebot: pass"), page.locator("h1").is_visible()) == (True, True)
    assert sum("Content Security Policy" in problem for problem in tab.problems) >= 4
    tab.problems.clear()


def test_every_kind_of_verdict_fits_a_phone(tab, tmp_path):
    for kind, verdict in KINDS.items():
        (path := tmp_path / f"{kind}.html").write_text(html.render(verdict, {}))
        assert width(tab.open(path, PHONE)) == PHONE["width"], kind


@pytest.mark.parametrize("kind", ["improved", "regressed", "failing-base"])
def test_both_schemes_can_be_read(tab, tmp_path, kind):
    (path := tmp_path / "report.html").write_text(html.render(KINDS[kind], {}))
    page = tab.open(path, DESKTOP, "light")
    by_day, day = page.evaluate(CONTRAST)
    page.emulate_media(color_scheme="dark")
    by_night, night = page.evaluate(CONTRAST)
    assert min(by_day, by_night) >= 4.5 and night < 0.1 < 0.9 < day


def test_the_canary_draws_a_regression_below_its_band(tab, tmp_path):
    write_history(tmp_path, [(0.5, 0.5), None, (0.5, 0.5), (0.47, 0.5)], metric=MARKUP[0])
    assert history_page.write_history_page(tmp_path, pytest.fail)
    page = tab.open(tmp_path / "canary.html", PHONE, "dark")
    band, held, fallen = (
        page.locator(f".chart {mark}").last.bounding_box() for mark in (".band", "circle.mean", ".regressed")
    )
    assert band["y"] < held["y"] < band["y"] + band["height"] < fallen["y"]
    assert band["x"] < held["x"] < fallen["x"] < band["x"] + band["width"]
    assert page.locator("h3 code").text_content() == f"search/{MARKUP[0]}"
    assert width(page) == PHONE["width"]


def test_a_night_is_a_staircase_that_fits_a_phone(repo, gatebot, tab, tmp_path):
    commit_base(repo)
    loop = Loop(repo, gatebot)
    for score, subject in zip((0.6, 0.55, 0.9), (MARKUP[0], MARKUP[1], MARKUP[4]), strict=True):
        loop.step(system(score), message=subject)
    loop.commit({"evals/more.txt": ""}, "Touch the exam")
    loop.commit("raise SystemExit(3)", "Break it")
    loop("history", "--out", tmp_path / "night")

    for scheme in ("light", "dark"):
        page = tab.open(tmp_path / "night/history.html", PHONE, scheme)
        assert (width(page), page.evaluate(CONTRAST)[0] >= 4.5) == (PHONE["width"], True)
    first, discarded, second, exam = (dot.bounding_box() for dot in page.locator(".chart g > circle").all())
    assert first["x"] < discarded["x"] < second["x"] < exam["x"]
    assert second["y"] < first["y"] < discarded["y"]
    assert page.locator("#steps .subject").all_text_contents()[:2] == [MARKUP[0], MARKUP[4]]
    assert page.locator("#steps .warning").all_text_contents() == [
        "touched the exam: evals/more.txt",
        "crashed",
    ]
    assert page.locator("#discarded .subject").text_content().startswith(MARKUP[1])
    assert page.locator("img, main script").count() == 0
