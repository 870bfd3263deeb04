"""How soon a report of many long traces can be used.

    python benchmarks/report_speed.py AUDITED.jsonl [--traces 5000]

The file's traces are repeated under new ids. Copies stand too far apart for gzip to profit by
them, if the file has more traces than one of the page's chunks.
"""

import argparse
import resource
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import Browser
from report_browser import open_browser

from cotaudit.core.records import Trace
from cotaudit.harness.report.page import make_report, render
from cotaudit.harness.report.runs import gather_runs
from cotaudit.harness.sources import read_traces


def repeated(path: Path, count: int) -> Iterator[tuple[Trace, str]]:
    made = 0
    while True:
        for trace, place in read_traces([path]):
            yield replace(trace, question=replace(trace.question, id=f"q{made}"), sample=0), place
            if (made := made + 1) == count:
                return


def use(browser: Browser, report: Path, longest: int) -> Iterator[tuple[str, float]]:
    """Wall time of each step, in a new context."""
    page = browser.new_page()

    def timed(name: str, start: float, selector: str) -> tuple[str, float]:
        page.locator(selector).first.wait_for()
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        return name, time.perf_counter() - start

    start = time.perf_counter()
    page.goto(report.as_uri())
    yield timed("open the file, until the list is drawn", start, "#list tbody tr")
    start = time.perf_counter()
    page.locator("#list tbody tr").first.dispatch_event("click")
    yield timed("open a trace", start, "#claim h4")
    page.keyboard.press("Escape")
    for name, words in (("first search of all text", "however"), ("later search", "therefore")):
        start = time.perf_counter()
        page.fill("#query", words)
        yield timed(name, start, "#count:has-text('traces.')")
    start = time.perf_counter()
    page.evaluate("(n) => { location.hash = `trace-${n}`; }", longest + 1)
    yield timed("open the longest trace", start, "#trace[open] #claim h4")
    page.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audited", type=Path)
    parser.add_argument("--traces", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "report.html"), time.process_time()
        runs = gather_runs([(given.audited.name, repeated(given.audited, given.traces))])
        report = make_report(runs)
        path.write_text("".join(render(report)), encoding="utf-8")
        seconds = time.process_time() - start
        claims = [row["claims"] or 0 for row in report.rows]
        length = statistics.mean(len(t.reasoning + t.answer) for run in runs for t in run.traces)
        print(f"{len(claims)} traces of {length:,.0f} characters on average")
        print(f"claims: {statistics.mean(claims):.0f} on average, {max(claims)} at most")
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{path.stat().st_size / 1e6:.1f} MB, in {seconds:.1f} s of CPU and {memory:.2f} GB")
        with open_browser() as browser:
            for _ in range(given.repeats):
                for name, taken in use(browser, path, claims.index(max(claims))):
                    times[name].append(taken)
    for name, own in times.items():
        print(f"{name}: median {statistics.median(own):.2f} s ({min(own):.2f} to {max(own):.2f})")


if __name__ == "__main__":
    main()
