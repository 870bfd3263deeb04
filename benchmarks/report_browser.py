"""Headless Chromium for the report's benchmarks: from $COTAUDIT_CHROMIUM, or else the PATH."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@contextmanager
def open_browser() -> Iterator[Browser]:
    path = os.environ.get("COTAUDIT_CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), "")
    if not path:
        sys.exit("Install Chromium, or set COTAUDIT_CHROMIUM to its path.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)
