"""The report in real headless browsers."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from selenium.webdriver.support.ui import Select, WebDriverWait

import browsers
import forestql
import pictures
from forestql.charts.words import percent

LONG_NAME = "the_customer_acquisition_channel_at_the_time_of_signing_up"
DRAWN = """return Object.fromEntries(
[...document.querySelectorAll("figure:not([hidden])")].map((figure) => [figure.id, {
    title: figure.querySelector("h3").textContent,
    sql: figure.querySelector(".sql").textContent,
    command: figure.querySelector(".command").textContent,
    texts: [...figure.querySelectorAll("svg text")].map((text) => text.textContent),
    shapes: [...figure.querySelectorAll("svg .role-mark > *")].map((mark) => mark.outerHTML),
}]))"""
OUTSIDE = """return [...document.querySelectorAll("svg text, svg .role-legend, select, input, h1, h3, li, pre, nav a")]
    .filter((element) => {
        const own = element.getBoundingClientRect();
        const card = (element.closest("figure") ?? document.body).getBoundingClientRect();
        return own.width && (own.left < card.left || own.right > card.right);
    }).map((element) => element.textContent)"""
SMALLEST_SCALE = """return Math.min(...[...document.querySelectorAll("figure:not([hidden]) svg")].map(
    (svg) => svg.getBoundingClientRect().width / svg.viewBox.baseVal.width))"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    model, rows = pictures.awkward()
    with forestql.connect() as db:
        forest = db.add(model, pictures.TAG)
        forest.annotate(rows[:1].assign(feature="kind", title=LONG_NAME)[["feature", "title"]])
        path = tmp_path_factory.mktemp("report") / "report.html"
        forest.report(path, rows, "truth", key="the id", by="kind", reference=rows[:50])
    return path.as_uri(), model.predict_proba(rows), list(model.classes_)


@pytest.fixture(scope="module", params=browsers.PROGRAMS)
def browser(request, need, report):
    need(all(browsers.paths(request.param)), f"needs {request.param} and {browsers.PROGRAMS[request.param][1]} on PATH")
    with browsers.start(request.param) as browser:
        browser.errors = []
        browser.script.add_javascript_error_handler(lambda error: browser.errors.append(error.text))
        browsers.resize(browser, 1366)
        browser.get(report[0])
        yield browser


def figures(browser):
    """Once they are all drawn, with nothing wrong and nothing fetched."""
    is_done = "return document.body.getAttribute('aria-busy') == 'false'"
    WebDriverWait(browser, 60, 0.05).until(lambda _: browser.errors or browser.execute_script(is_done))
    assert browser.errors == []
    if browser.name == "chrome":
        assert browser.get_log("browser") == []
        events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
        requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
        urls = {request["request"]["url"] for request in requests if request["documentURL"].startswith("file:")}
        assert all(url.startswith("data:") or url.endswith("report.html") for url in urls)
    return browser.execute_script(DRAWN)


def pick(browser, picker, index):
    Select(browser.find_element("id", picker)).select_by_index(index)
    return picked(browser, picker)


def picked(browser, picker):
    return browser.execute_script("return document.getElementById(arguments[0]).selectedOptions[0].textContent", picker)


def search(browser, picker, text):
    """As if pasted, since each key that is typed would draw the charts again."""
    script = """const box = document.getElementById(arguments[0]);
        box.value = arguments[1];
        box.dispatchEvent(new Event("input"))"""
    browser.execute_script(script, f"{picker}-search", text)
    return figures(browser)


def test_every_figure_is_drawn_and_names_stay_text(browser):
    drawn = figures(browser)
    charts = {name for name, figure in drawn.items() if len(figure["shapes"]) >= 3}
    assert set(drawn) - charts == {"findings", "finding", "performance", "weak_segments"}
    assert len(charts) == 16
    assert set(pictures.NUMBERS) <= set(drawn["averages"]["texts"])
    assert "save_data" in drawn["averages"]["command"]
    assert not drawn["gain"]["command"]
    assert pictures.TAG in browser.title
    assert not browser.find_elements("css selector", "b, i")


def test_a_search_finds_a_feature_by_its_name_or_its_title(browser):
    for text, name, title in [
        ("B[0", "a.b[0]", "a.b[0]"),
        ('so" ', *[pictures.NUMBERS[2]] * 2),
        ("channel", "kind", LONG_NAME),
    ]:
        drawn = search(browser, "feature", text)
        assert picked(browser, "feature") == title
        for chart in ("finding", "cutoffs", "dependence", "contribution", "shift"):
            assert title in drawn[chart]["title"]
            assert name.replace("'", "''") in drawn[chart]["sql"]
    search(browser, "feature", "no such")
    assert "No feature" in browser.find_element("id", "feature-found").text


def test_a_row_is_found_by_its_key_and_survives_a_change_of_class_and_a_reload(browser, report):
    _, predictions, classes = report
    browser.find_element("id", "row-search").send_keys("<i>'14")
    for output in (0, 2):
        pick(browser, "output", output)
        waterfall, chance = figures(browser)["waterfall"], percent(predictions[14, output])
        assert waterfall["title"] == f"Why the chance of truth = {classes[output]} is {chance} for row <i>'14"
        assert waterfall["texts"][-1] == chance
        assert "= '<i>''14'" in waterfall["sql"]
    browser.find_element("link text", "Detail").click()
    address = parse_qs(urlsplit(browser.current_url).fragment)
    assert (address["row"], address["output"]) == (["<i>'14"], [classes[2]])
    before = {name: figure["title"] for name, figure in figures(browser).items()}
    browser.refresh()
    assert {name: figure["title"] for name, figure in figures(browser).items()} == before
    search(browser, "row", "absent")
    assert "No row here has the key “absent”" in browser.find_element("id", "row-found").text
    search(browser, "row", "")


@pytest.mark.parametrize(("picker", "chart"), [("row", "waterfall"), ("pair", "surface"), ("metric", "segments")])
def test_other_pickers_redraw_their_charts(browser, picker, chart):
    before = figures(browser)[chart]
    text = pick(browser, picker, 2)
    after = figures(browser)[chart]
    assert after["shapes"] != before["shapes"]
    assert text.split(":")[0][:10] in after["title"]


def test_nothing_runs_off_a_phone_or_a_card(browser):
    browser.execute_script("for (const details of document.querySelectorAll('details')) details.open = true")
    for width in (1366, 390):
        browsers.resize(browser, width)
        search(browser, "feature", "channel")
        assert browser.execute_script("return document.documentElement.scrollWidth") == width
        assert browser.execute_script(OUTSIDE) == []
        assert browser.execute_script(SMALLEST_SCALE) > 0.9
