"""How soon a report of many long traces can be used.

    python benchmarks/report_speed.py AUDITED.jsonl [--traces 7000]

The file's traces are repeated under new ids. Copies stand too far apart for gzip to profit by
them, if the file has as many traces as one of the page's chunks.
"""

import argparse
import resource
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
from playwright.sync_api import Browser
from report_browser import open_browser

from cotaudit.core.records import Trace
from cotaudit.harness.report.page import make_report, render
from cotaudit.harness.report.runs import gather_runs
from cotaudit.harness.sources.files import read_traces


def repeated(path: Path, count: int) -> Iterator[tuple[Trace, str]]:
    made = 0
    while True:
        for trace, place in read_traces([path]):
            yield replace(trace, question=replace(trace.question, id=f"q{made}"), sample=0), place
            if (made := made + 1) == count:
                return


def clocks() -> tuple[float, float]:
    """Wall time, and the CPU time of all the browser's processes, which a busy machine spares."""
    spent = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            spent += sum(child.cpu_times()[:4])
    return time.perf_counter(), spent


def use(browser: Browser, report: Path, longest: int) -> Iterator[tuple[str, float]]:
    """The seconds until each step's result has been painted, in a new page."""
    page = browser.new_page()

    def timed(name: str, act: Callable[[], object], result: str) -> Iterator[tuple[str, float]]:
        before = clocks()
        act()
        page.locator(result).first.wait_for()
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        for clock, start, end in zip(("wall", "CPU"), before, clocks(), strict=True):
            yield f"{name}, {clock}", end - start

    row, claim, found = "#list tbody tr", "#trace[open] #claim h4", "#count:has-text('traces.')"
    yield from timed("open the file", lambda: page.goto(report.as_uri()), row)
    yield from timed("open a trace", lambda: page.locator(row).first.dispatch_event("click"), claim)
    page.go_back()
    page.locator("#trace").wait_for(state="hidden")
    yield from timed("first search", lambda: page.fill("#query", "however"), found)
    yield from timed("later search", lambda: page.fill("#query", "therefore"), found)
    jump = f"location.hash = 'trace-{longest + 1}'"
    yield from timed("open the longest trace", lambda: page.evaluate(jump), claim)
    page.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audited", type=Path)
    parser.add_argument("--traces", type=int, default=7000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "report.html"), time.process_time()
        runs = gather_runs([(given.audited.name, repeated(given.audited, given.traces))])
        report = make_report(runs)
        with path.open("w", encoding="utf-8") as stream:
            stream.writelines(render(report))
        seconds = time.process_time() - start
        claims = [row["claims"] or 0 for row in report.rows]
        length = statistics.mean(
            len(t.reasoning + t.answer) for t, _ in read_traces([given.audited])
        )
        print(f"{len(claims)} traces of {length:,.0f} characters on average")
        print(f"claims: {statistics.mean(claims):.0f} on average, {max(claims)} at most")
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
        print(f"{path.stat().st_size / 1e6:.1f} MB, in {seconds:.1f} s of CPU and {memory:.0f} MB")
        with open_browser() as browser:
            for _ in range(given.repeats):
                for name, taken in use(browser, path, claims.index(max(claims))):
                    times[name].append(taken)
    print(f"load average {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores")
    for name, own in times.items():
        print(f"{name}: median {statistics.median(own):.2f} s ({min(own):.2f} to {max(own):.2f})")


if __name__ == "__main__":
    main()
