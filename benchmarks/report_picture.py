"""The README's picture: the top of a report, and under it one of its traces.

python benchmarks/report_picture.py REPORT.html --id QUESTION [-o docs/images/report.png]
"""

import argparse
import base64
from pathlib import Path

from report_browser import open_browser

WIDTH = 1280


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    parser.add_argument("--id", required=True, help="The question whose first trace is shown.")
    parser.add_argument("-o", "--output", type=Path, default=Path("docs/images/report.png"))
    given = parser.parse_args()
    with open_browser() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 660})
        shots = []
        for anchor, last in (("", "[data-chart] svg"), (f"traces?trace={given.id}", ".columns")):
            page.goto(f"{given.report.resolve().as_uri()}#{anchor}")
            box = page.locator(last).first.bounding_box()
            assert box
            page.evaluate("document.activeElement.blur()")
            clip = {"x": 0, "y": 0, "width": WIDTH, "height": box["y"] + box["height"] + 6}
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
