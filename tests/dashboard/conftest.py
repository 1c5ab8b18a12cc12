import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from dashboards import Team

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails a test whose page logs anything, opens a dialog or asks for another file."""
    page, noise = browser.new_page(), []
    page.set_default_timeout(60_000)
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: noise.append(str(what)))
    page.on("request", lambda each: each.is_navigation_request() or noise.append(each.url))
    yield page
    page.close()
    assert noise == []


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)
