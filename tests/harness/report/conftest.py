import json
import os
import shutil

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


@pytest.fixture
def open_page(browser):
    """Opens a report. Any console message or request fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=20_000)
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 620})
    problems = []

    def open_page(path, anchor=""):
        page, address = context.new_page(), path.as_uri()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: request.url == address or problems.append(request.url))
        page.goto(address + anchor)
        expect(page.locator("#count")).to_contain_text("traces.")
        return page

    open_page.problems = problems
    yield open_page
    context.close()
    assert problems == []


@pytest.fixture
def visit(open_page, cli, tmp_path):
    """Makes the report of some files, and opens it."""

    def visit(*arguments, anchor=""):
        cli("report", *arguments)
        return open_page(tmp_path / "report.html", anchor)

    return visit
