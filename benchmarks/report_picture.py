"""The README's picture: the top of a report, and under it one of its traces.

python benchmarks/report_picture.py AUDITED.jsonl --id QUESTION [-o docs/images/report.png]
"""

import argparse
import base64
import tempfile
from pathlib import Path

from report_browser import open_browser

from cotaudit.harness.report.page import make_report, render
from cotaudit.harness.report.runs import gather_runs
from cotaudit.harness.sources.files import read_traces

WIDTH = 1280


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audited", type=Path)
    parser.add_argument("--id", required=True, help="The question whose first trace is shown.")
    parser.add_argument("-o", "--output", type=Path, default=Path("docs/images/report.png"))
    given = parser.parse_args()
    report = make_report(gather_runs([(given.audited.name, read_traces([given.audited]))]))
    chosen = [row["id"] for row in report.rows].index(given.id)
    with tempfile.TemporaryDirectory() as folder, open_browser() as browser:
        path = Path(folder, "report.html")
        path.write_text("".join(render(report)), encoding="utf-8")
        page = browser.new_page(viewport={"width": WIDTH, "height": 1400})
        shots = []
        for anchor, last, below in (
            ("", "#rates .block", 12),
            (f"trace-{chosen + 1}", ".columns", 16),
        ):
            page.goto(f"{path.as_uri()}#{anchor}")
            box = page.locator(last).first.bounding_box()
            assert box
            page.evaluate("document.activeElement.blur()")
            clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + below}
            shots.append(base64.b64encode(page.screenshot(clip=clip)).decode())
        sheet = browser.new_page(viewport={"width": WIDTH + 24, "height": 100})
        sheet.set_content(
            '<body style="margin: 12px; display: grid; gap: 12px; background: #d9dde3">'
            + "".join(f'<img src="data:image/png;base64,{shot}">' for shot in shots)
        )
        sheet.screenshot(path=given.output, full_page=True)
    print(f"{given.output}: {given.output.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
