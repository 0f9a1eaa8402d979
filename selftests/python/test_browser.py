# SPDX-License-Identifier: GPL-2.0
"""The Python package's page in Chromium."""

import pytest
from guest import MIB
from saved_runs import HOSTILE, command, hostile, intervals, write
from selenium import webdriver


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage",
                     "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost"):
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService("/usr/bin/chromedriver")) as chromium:
        yield chromium


@pytest.fixture
def page(browser, tmp_path):
    command("report", write(tmp_path / "log", *intervals(*[(10 ** 9, MIB, MIB)] * 3)),
            write(tmp_path / "hostile", hostile()), "-o", tmp_path / "page.html")
    browser.get(f"file://{tmp_path}/page.html")


def test_the_chart_is_drawn_names_are_text_and_nothing_is_asked_for(browser, page):
    [chart] = browser.find_elements("css selector", "img, script")
    assert chart.get_property("naturalWidth") > 0
    assert HOSTILE in [cell.text for cell in browser.find_elements("css selector", "tbody th")]
    # The page's policy would have logged any request.
    assert browser.get_log("browser") == []


@pytest.mark.parametrize("width, abreast", [(1300, True), (500, False)])
def test_two_runs_are_abreast_where_they_fit(width, abreast, browser, page):
    browser.set_window_size(width, 900)
    first, second, *_ = browser.find_elements("css selector", ".cell")
    assert (first.rect["y"] == second.rect["y"]) == abreast
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
