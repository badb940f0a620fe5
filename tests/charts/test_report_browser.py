"""The report in a real headless Chromium."""

import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import Select, WebDriverWait

import forestql
import pictures

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
DRAWN = """return Object.fromEntries([...document.querySelectorAll("figure")].map((figure) => [figure.id, {
    title: figure.querySelector("h3").textContent,
    sql: figure.querySelector("pre").textContent,
    texts: [...figure.querySelectorAll("svg text")].map((text) => text.textContent),
    shapes: [...figure.querySelectorAll("svg .role-mark > *")].map((mark) => mark.outerHTML),
    spare: figure.querySelector(".chart").clientWidth - figure.querySelector("svg").getAttribute("width"),
}]))"""


@pytest.fixture(scope="module")
def browser(need, tmp_path_factory):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    need(chromium and driver, "needs chromium and chromedriver on PATH")
    model, rows = pictures.awkward()
    with forestql.connect() as db:
        path = tmp_path_factory.mktemp("report") / "report.html"
        db.add(model, pictures.TAG).report(path, rows, "truth", key="the id")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses to start as root.
    for flag in [*FLAGS.split(), "disable-sync", "window-size=1366,900", *["no-sandbox"] * is_root]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        browser.get(path.as_uri())
        yield browser


def figures(browser):
    """Once they are all drawn, with nothing wrong and nothing fetched."""
    WebDriverWait(browser, 60, 0.05).until(lambda _: browser.execute_script("return document.body.ariaBusy") == "false")
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    urls = {request["request"]["url"] for request in requests if request["documentURL"] == browser.current_url}
    assert {url for url in urls if not url.startswith("data:")} <= {browser.current_url}
    return browser.execute_script(DRAWN)


def pick(browser, picker, index):
    choices = Select(browser.find_element("id", picker))
    choices.options[index].click()
    return choices.first_selected_option.get_attribute("textContent")


def test_every_chart_is_drawn_inside_its_card_and_names_stay_text(browser):
    drawn = figures(browser)
    assert len(drawn) == 11
    assert all(len(figure["shapes"]) >= 3 and figure["spare"] >= 0 for figure in drawn.values())
    assert set(pictures.NUMBERS) <= set(drawn["averages"]["texts"])
    assert pictures.TAG in browser.title
    assert not browser.find_elements("css selector", "b, i")


def test_picking_a_feature_redraws_its_three_charts(browser):
    names = [option.text for option in Select(browser.find_element("id", "feature")).options]
    assert sorted(names) == sorted([*pictures.NUMBERS, "kind"])
    for index, name in enumerate(names):
        pick(browser, "feature", index)
        drawn = figures(browser)
        for figure in (drawn[chart] for chart in ("cutoffs", "dependence", "contribution")):
            assert figure["title"].endswith(name)
            assert name.replace("'", "''") in figure["sql"]
            assert len(figure["shapes"]) >= 3
            assert any(text.startswith(pictures.LABELS[0] if name == "kind" else name) for text in figure["texts"])


@pytest.mark.parametrize(
    ("picker", "index", "chart"), [("row", 7, "waterfall"), ("output", 2, "averages"), ("pair", 1, "surface")]
)
def test_other_pickers_redraw_their_charts(browser, picker, index, chart):
    before = figures(browser)[chart]
    picked = pick(browser, picker, index)
    after = figures(browser)[chart]
    assert after["shapes"] != before["shapes"]
    named = {"row": picked.split(":")[0], "output": pictures.CLASSES[2], "pair": picked}[picker]
    assert named in after["title"] + after["sql"]
