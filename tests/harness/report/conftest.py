import json
import os
import shutil
from itertools import count

import pytest
from typer.testing import CliRunner

from cotaudit.harness.cli.main import app

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in this process, in a folder of the test's own."""
    monkeypatch.chdir(tmp_path)

    def cli(*arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return cli


@pytest.fixture
def save(tmp_path):
    def save(name, rows):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return save


@pytest.fixture
def load(tmp_path):
    return lambda name: [json.loads(line) for line in (tmp_path / name).read_text().splitlines()]


# For one module, since Playwright's event loop would stand in the way of Inspect's.
@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("COTAUDIT_CHROMIUM") or next(
        filter(None, map(shutil.which, BROWSERS)), ""
    )
    if not path:
        stop = pytest.fail if os.environ.get("COTAUDIT_REQUIRE_BROWSER") else pytest.skip
        stop("no Chromium: install it, or set COTAUDIT_CHROMIUM to its path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def tab(browser):
    """One for all of a module's tests, since a new one costs more than most of them."""
    from playwright.sync_api import expect

    expect.set_options(timeout=20_000)
    page = browser.new_page(offline=True)
    page.problems = problems = []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda r: r.is_navigation_request() or problems.append(r.url))
    return page


@pytest.fixture
def open_page(tab):
    """Opens a report on a laptop. Any console message or request fails the test."""
    from playwright.sync_api import expect

    def open_page(path, anchor=""):
        tab.goto(path.as_uri() + anchor)
        # The page follows its address a moment later.
        tab.evaluate("new Promise((done) => setTimeout(done))")
        expect(tab.locator("#count")).to_contain_text("traces.")
        return tab

    tab.set_viewport_size({"width": 1280, "height": 620})
    tab.emulate_media(media="screen", color_scheme="light")
    tab.problems.clear()
    yield open_page
    assert tab.problems == []


@pytest.fixture
def visit(open_page, cli, tmp_path):
    """Makes the report of some files, and opens it."""
    numbers = count()

    def visit(*arguments, anchor=""):
        output = tmp_path / f"report-{next(numbers)}.html"
        cli("report", *arguments, "-o", output)
        return open_page(output, anchor)

    return visit
