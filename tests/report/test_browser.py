"""The HTML report in a real browser."""

import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from vkrun.check.verdict.result import Result, Status
from vkrun.report.destinations import Destinations
from vkrun.report.html_page import PAGE_SIZE

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def open_report(browser, tmp_path):
    page, file = browser.new_page(), tmp_path / "report.html"
    surprises = []
    for event in "pageerror", "console", "dialog":
        page.on(event, lambda surprise: surprises.append(surprise))
    page.on("request", lambda request: request.url == file.as_uri() or surprises.append(request.url))

    def open_it(report):
        Destinations(html=file).write(report)
        page.goto(file.as_uri())
        return page

    yield open_it
    page.close()
    assert surprises == []


def visible_ids(page):
    return page.locator("#cases code:visible").all_text_contents()


def test_a_failure_shows_its_diagnosis_command_and_heat_map_as_text(open_report, report, shown):
    page = open_report(report)
    failure = page.locator("[data-op=conv]")
    assert failure.locator(".message").inner_text() == f"{shown}\nsecond line"
    assert failure.locator(".reproduce").inner_text() == f"vkrun run {shown}"
    assert page.locator("img").count() == 0
    assert "2 fail" in page.locator("#summary").inner_text()
    whole = failure.locator("svg").bounding_box()
    cells = [cell.bounding_box() for cell in failure.locator("rect").all()]
    assert [round(3 * (cell["x"] - whole["x"]) / whole["width"]) for cell in cells] == [
        2,
        2,
    ]  # the last column


def test_filters_combine(open_report, report, shown):
    page = open_report(report)
    assert len(visible_ids(page)) == len(report.cases)
    page.select_option("[name=status]", "fail")
    assert visible_ids(page) == ["a-fail", shown]
    page.select_option("[name=op]", "conv")
    assert visible_ids(page) == [shown]
    page.select_option("[name=kernel]", "naive")
    assert visible_ids(page) == []
    page.select_option("[name=kernel]", shown)
    assert visible_ids(page) == [shown]
    page.fill("[name=text]", "absent")
    assert visible_ids(page) == []


def test_a_long_report_shows_failures_first_and_the_rest_on_request(open_report, report):
    cases = [Result(f"case{number}", Status.PASS) for number in range(PAGE_SIZE)]
    page = open_report(replace(report, cases=[*cases, Result("last", Status.FAIL)]))
    assert visible_ids(page) == ["last", *(case.id for case in cases[:-1])]
    page.click("#more")
    assert len(visible_ids(page)) == PAGE_SIZE + 1
    assert not page.is_visible("#more")
