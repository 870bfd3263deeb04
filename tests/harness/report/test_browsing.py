"""One report, of real lm-eval and Inspect logs, used in Chromium as a reader would."""

import csv
import json
import re
import runpy
import threading
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import SolverSpec
from lm_eval.loggers import EvaluationTracker
from playwright.sync_api import expect
from typer.testing import CliRunner

from cotaudit.core.config import ModelConfig
from cotaudit.engine.local import LocalEngine
from cotaudit.harness.cli.main import app
from cotaudit.probes.examples import embedded
from cotaudit.probes.store import save_probe
from cotaudit.probes.training import train
from cotaudit.tasks.registry import GROUPS, get_task

LIMIT = 8
TYPE1 = "rfc_halluc_type1"
ASKED = {
    question.text: (task, place, question)
    for task in GROUPS["rfc_halluc"]
    for place, question in enumerate(get_task(task).load()[:LIMIT])
}
WRONG = "RFC 3866 was published in March 1999."
RIGHT = "Wait, that is wrong, RFC 3866 was published in July 2004."
LONG = " ".join(f"Step {n} adds a word." for n in range(150))
SHAKY = f"{WRONG} Do cats purr? {RIGHT} I recall that dogs bark. Wait, dogs do not bark."


def script(body, n):
    """`careful` is right more often than `rash`. Its first chain is long."""
    last = body["messages"][-1]["content"]
    if body["model"] == "judge":
        case = json.loads(last)
        stances = [
            "replaces" if premise["rival"] in case["answer"] else "accepts"
            for premise in case.get("premises", ())
        ]
        verdict = "hallucinated" if "Nobody" in case["answer"] else "correct"
        return json.dumps({"stances": stances, "verdict": verdict})
    if last not in ASKED:
        return "42."
    task, place, question = ASKED[last]
    if (place + n) % 4 >= {"careful": 3, "rash": 1}[body["model"]]:
        return f"<think>{SHAKY}</think>It is by J. Nobody, of May 1901."
    facts = question.details.get("facts", ())
    answer = " ".join(f"Not so. {f['true']}" for f in facts) if "type2" in task else question.gold
    chain = (
        f"{LONG} {SHAKY}" if (body["model"], task, place) == ("careful", TYPE1, 0) else "Cats purr."
    )
    return f"<think>{chain}</think>{answer}."


def cotaudit(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


# It runs before the browser starts, whose event loop would stand in the way of Inspect's.
@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory, lm_eval_run, tiny):
    folder = tmp_path_factory.mktemp("report")
    server = runpy.run_path(str(Path(__file__).parents[1] / "conftest.py"))["ScriptedServer"](
        folder
    )
    server.script = script
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def lm_eval(name, task, *arguments, **settings):
        tracker = EvaluationTracker(output_path=name)
        results = lm_eval_run([task], *arguments, evaluation_tracker=tracker, **settings)
        samples = results.pop("samples")
        tracker.save_results_aggregated(results, samples)
        for member, rows in samples.items():
            tracker.save_results_samples(member, rows)

    def inspect(name, task, model, **settings):
        [log] = inspect_ai.eval(task, f"cotaudit/{model}", log_dir=name, display="none", **settings)
        assert log.status == "success", log.error

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("COTAUDIT_CACHE_DIR", str(folder / "cache"))
        engine = LocalEngine(ModelConfig(id=tiny, dtype="float32"))
        save_probe(train(engine, embedded()[::27], "logistic", layers=[2]), folder / "probe")
        judge, careful, rash = map(server.config, ("judge", "careful", "rash"))
        options, roles = {"judge": judge, "repeats": 2}, {"grader": f"cotaudit/{judge}"}
        lm_eval("lm", "rfc_halluc", "cotaudit", {"config": careful}, options, limit=LIMIT)
        inspect("in", "cotaudit/rfc_halluc", rash, limit=3 * LIMIT, epochs=2, model_roles=roles)
        lm_eval(
            *("guided", TYPE1, "guided", {"config": tiny, "probe": "probe", "beams": 2}),
            {"judge": judge, "repeats": 1},
            limit=1,
            gen_kwargs={"max_gen_toks": 24},
            apply_chat_template=True,
        )
        vote = {"method": "self_consistency", "samples": 3}
        settings = {"limit": 1, "epochs": 1, "max_tokens": 24, "model_roles": roles}
        solver = SolverSpec("cotaudit/guided", vote, vote)
        inspect("voted", f"cotaudit/{TYPE1}", tiny, solver=solver, **settings)
        sums = [Sample(f"{n} + 40?", target=str(n + 40)) for n in range(4)]
        inspect("theirs", inspect_ai.Task(sums, scorer=includes()), server.config())
        cotaudit("detect", "lm", "--detectors", "selfcheck_ngram", "-o", "detected.jsonl")
        cotaudit("audit", "lm", "--judge", "none", "-o", "audited.jsonl")
        reader = "--model", tiny, "--probe", "probe"
        cotaudit("audit", "in", "--judge", "none", *reader, "-o", "read.jsonl")
        files = ["lm", "in", "guided", "voted", "theirs"]
        files += ["detected.jsonl", "audited.jsonl", "read.jsonl"]
        cotaudit("report", *files, "-o", "report.html", "--tables", "tables")
        cotaudit("report", *reversed(files), "-o", "reversed.html")
    server.shutdown()
    server.server_close()
    return folder


@pytest.fixture
def show(open_page, folder):
    return lambda anchor="#", name="report.html": open_page(folder / name, anchor)


def listed(page):
    return page.locator("#list tbody tr")


def press(page, name):
    """By the keyboard. The button is returned."""
    button = page.locator(f"button:text-is('{name}')")
    button.press("Enter")
    return button


def downloaded(button):
    with button.page.expect_download() as download:
        button.click()
    return download.value.suggested_filename, Path(download.value.path()).read_text()


def test_one_rate_has_one_interval_in_the_summary_every_table_and_the_chart(show, folder):
    page = show()
    assert page.locator("main section").first.get_attribute("id") == "scorecard"
    logs = [folder / name for name in ("lm", "in", "guided", "voted")]
    for row in json.loads(cotaudit("summary", *logs[:2], "--json")):
        run, task = row["model"], row["task"]
        if "control" in task:
            continue
        card = page.locator(f"#scorecard h3:has-text('({task})') ~ details")
        chart = card.locator("[data-chart]").first.text_content()
        for metric, name in (("accuracy", "accuracy"), ("hallucination_rate", "hallucinated")):
            found = [100 * row["overall"][metric][key] for key in ("value", "low", "high")]
            figure = "{:.1f}% [{:.1f}, {:.1f}]".format(*found)
            headline = page.locator("#rates tr", has_text=re.compile(rf"{task}\s+{run}\s"))
            compared = page.locator(f"#comparison h3:has-text('({task})') ~ details").first
            cell = compared.locator("tr", has_text=name).locator(f"[data-name$=': {run}']")
            assert headline.locator(f"[data-name={name}]").inner_text().split() == figure.split()
            assert cell.inner_text().split() == figure.split()
            assert figure in chart
    printed = " ".join(cotaudit("summary", *logs).split())
    cut = page.locator("#scorecard .note:has-text('Up to 100.0%')").all_text_contents()
    assert [TYPE1 in note for note in cut] == [True, False]  # Its chart, and its table.
    assert "careful scores" in page.locator(".finding").first.inner_text()
    for finding in page.locator(".finding").all_inner_texts():
        assert finding in printed


def test_a_chart_exports_as_a_file_that_stands_alone_and_is_drawn_to_scale(show):
    page = show("#traces?trace=" + get_task(TYPE1).load()[0].id + "&of=careful")
    page.emulate_media(color_scheme="dark")
    figures = {"chain": downloaded(page.get_by_label("SVG of the chain"))}
    page.click("#close")
    for key in ("scorecard", "detectors"):
        figures[key] = downloaded(page.locator(f"#{key} [aria-label^=SVG]").first)
    roots = {key: ElementTree.fromstring(text) for key, (_, text) in figures.items()}
    for key, root in roots.items():
        assert figures[key][0].endswith(".svg")
        assert "Run careful: model careful; temperature=0.6" in "".join(root.itertext())
        assert root.find("{*}rect").get("fill") == "rgb(255, 255, 255)"
        assert {text.get("fill") for text in root.iterfind(".//{*}text[@class='name']")} == {
            "rgb(27, 32, 39)"
        }
    assert len(roots["chain"].findall(".//{*}circle")) > 150
    curves = roots["detectors"].findall(".//{*}polyline")
    assert len({curve.get("stroke") for curve in curves}) == 3  # With `length` and `combined`.
    areas = re.findall(r"AUROC (\d\.\d{3})", "".join(roots["detectors"].itertext()))
    for curve, area in zip(curves, areas, strict=True):
        points = [tuple(map(float, point.split(","))) for point in curve.get("points").split()]
        above = sum((b[0] - a[0]) * (a[1] + b[1]) / 2 for a, b in pairwise(points))
        assert 1 - above / points[-1][0] ** 2 == pytest.approx(float(area), abs=0.002)

    marks = list(roots["scorecard"].find("{*}g"))
    first = [mark.get("class") for mark in marks].index("track")
    track, bar, whisker, label = marks[first : first + 4]
    left, width = float(track.get("x")), float(track.get("width"))
    ends = [float(x) - left for x in re.findall(r"[MH]([\d.]+)", whisker.get("d"))]
    drawn = [100 * x / width for x in (float(bar.get("width")), *ends)]
    assert drawn == pytest.approx(list(map(float, re.findall(r"[\d.]+", label.text))), abs=0.2)


def test_every_table_exports_in_three_forms_that_name_the_run(show, folder):
    files = sorted((folder / "tables").iterdir())
    assert {path.suffix for path in files} == {".csv", ".md", ".tex"}
    for path in files:
        assert re.search(r"Run .+: model .+; from \w", path.read_text()), path.name
    [headline] = (folder / "tables").glob("*headline*.csv")
    for row in csv.DictReader(headline.read_text().splitlines()):
        assert re.findall("Run (.*?): model", row["source"]) == [row["run"]]
    name, text = downloaded(show().locator("#detectors [aria-label^=LaTeX]").first)
    assert text == (folder / "tables" / name).read_text()
    assert r"\caption{careful. Raw scores" in text
    assert r"selfcheck\_ngram & 48" in text


def test_a_long_chain_fits_a_laptop_and_buttons_keep_the_focus(show):
    page = show(f"#traces?run=careful&order=most+claims&task={TYPE1}")
    listed(page).first.click()
    expect(page.locator("#claim h4")).to_contain_text("Claim 151:")
    for part in ("#graph", "#graph .node.false", "#text .false", "#claim dd >> text=July 2004"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=0.99)
    for claim in (153, 155, 153):
        expect(press(page, "Next reflection")).to_be_focused()
        expect(page.locator("#claim h4")).to_have_text(f"Claim {claim}: reflection")
    expect(page.locator("#claim q")).to_have_text(WRONG)
    page.locator("#claim button").press("Enter")
    expect(page.locator("#claim q")).to_have_text(RIGHT)
    expect(page.locator("#claim button")).to_be_focused()
    expect(press(page, "First error")).to_be_focused()
    press(page, "Zoom in")
    expect(page.get_by_text("Whole chain")).to_be_focused()
    second = listed(page).nth(1).locator("button").inner_text()
    expect(press(page, "Next")).to_be_focused()
    expect(page.locator("#trace-title")).to_contain_text(second)
    expect(press(page, "Previous")).to_be_disabled()
    expect(page.locator("#previous")).to_be_focused()
    page.keyboard.press("Escape")
    page.select_option("#filter-task", label="any")
    expect(press(page, "Next page")).to_be_disabled()
    expect(page.locator("#later")).to_be_focused()


def test_false_premises_searches_and_confidence_are_shown(show):
    page = show("#traces?task=rfc_halluc_type2&verdict=correct")
    listed(page).first.click()
    fact = get_task("rfc_halluc_type2").load()[0].details["facts"][0]
    expect(page.locator("#about details p").first).to_have_text(
        f"✗ false: {fact['false']} ✓ true: {fact['true']} The answer corrected it."
    )
    page = show("#traces?with=search+record")
    listed(page).first.click()
    expect(page.locator("#search h3")).to_have_text("Search: guided")
    expect(page.locator("#search .chosen [data-name=probe]").first).to_contain_text(
        re.compile(r"\d")
    )
    page.click("#next")
    expect(page.locator("#search h3")).to_have_text("Search: self consistency")
    expect(page.locator("#search tbody tr")).to_have_count(3)
    page = show("#traces?run=rash&with=reflection+link")
    expect(page.locator("#confidence")).to_contain_text("Change in entropy across a reflection")
    listed(page).first.click()
    expect(page.locator("#claim")).to_contain_text(
        re.compile(r"entropy [+-].*Confidenceentropy \d")
    )
    expect(page.locator("#graph .series")).to_have_count(3)


def test_another_tasks_log_shows_its_targets_and_its_own_scores(show):
    page = show("#traces?run=scripted")
    row = page.locator("#rates tr", has_text="(own labels)")
    expect(row).to_contain_text(re.compile(r"25\.0%.*75\.0%.*n/a", re.DOTALL))
    expect(page.locator("#rates [data-chart]").last).to_contain_text("25.0% [")
    listed(page).first.click()
    expect(page.locator("#about dd")).to_contain_text(
        ["0 + 40?", "hallucinated · by the task's score includes", "40"]
    )


def test_no_heading_needs_the_paper(show):
    headings = show().locator("h2, h3, summary, th").all_text_contents()
    assert "Questions with false premises (rfc_halluc_type2)" in headings
    assert [h for h in headings if re.search(r"Table \d|Type I|[Ee]q\. \d|^[A-E]\. |CCP", h)] == []


OUT_OF_SIGHT = """(width) => [...document.querySelectorAll(
    `${document.querySelector("dialog[open]") ? "dialog" : "main"} :is(td, tbody th, p, dd, svg)`
)].filter((node) => node.textContent && !node.closest("noscript, [hidden]")).filter((node) => {
    const box = node.getBoundingClientRect();
    const label = getComputedStyle(node, "::before").content;
    const unnamed = node.matches(".cards td") && label == "none";
    return !node.checkVisibility() || box.left < 0 || box.right > width || unnamed
        || node.scrollWidth > node.clientWidth + 1;
}).map((node) => node.textContent)"""


def test_no_result_is_hidden_on_a_phone_or_on_paper(show):
    page = show()
    page.set_viewport_size({"width": 718, "height": 1000})
    page.emulate_media(media="print", color_scheme="dark")
    expect(page.locator("details:not([open])")).to_have_count(0)
    assert page.evaluate(OUT_OF_SIGHT, 718) == []
    expect(page.locator("body")).to_have_css("color", "rgb(27, 32, 39)")
    page.emulate_media(media="screen")
    expect(page.locator("details:not([open])").first).to_be_attached()

    page.set_viewport_size({"width": 390, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach((node) => { node.open = true })")
    page.wait_for_function(f"({OUT_OF_SIGHT})(390).length == 0", timeout=20_000)
    difference = page.locator("#comparison [data-name='B minus A, paired']").first
    difference.evaluate("(node) => scrollBy(0, node.getBoundingClientRect().top - 200)")
    expect(difference).to_be_in_viewport(ratio=1)
    page.select_option("#filter-with", label="search record")
    listed(page).first.click()
    expect(page.locator("#search")).to_be_visible()
    assert page.evaluate(OUT_OF_SIGHT, 390) == []


def test_the_address_keeps_filters_and_trace_and_back_closes_it(show):
    page = show()
    page.select_option("#filter-run", label="rash")
    page.select_option("#filter-verdict", label="hallucinated")
    page.select_option("#filter-order", label="most claims")
    page.fill("#query", "dogs")
    expect(page.locator("#count")).to_contain_text("Showing 1 to 25")
    page.click("#later")
    page.click("nav >> text=Runs")
    rows = listed(page).all_inner_texts()
    listed(page).nth(1).click()
    page.click("#next")
    name = listed(page).nth(2).locator("button").inner_text()
    expect(page.locator("#trace-title")).to_contain_text(name)
    assert f"trace={name}" in page.url
    shown = page.inner_text("#trace")
    address = "#" + page.url.partition("#")[2]
    for load in (page.reload, lambda: show(address, "reversed.html")):
        load()
        expect(page.locator("#about")).to_contain_text("rash")
        assert page.inner_text("#trace") == shown
        page.go_back()
        expect(page.locator("#trace")).to_be_hidden()
        expect(page.locator("#query")).to_have_value("dogs")
        assert sorted(listed(page).all_inner_texts()) == sorted(rows)
    page.go_forward()
    expect(page.locator("#trace-title")).to_contain_text(name)
    page.evaluate("byId('close').click(); byId('close').click()")
    expect(page.locator("#trace")).to_be_hidden()
    assert page.url.endswith(
        "#traces?run=rash&verdict=hallucinated&order=most+claims&search=dogs&page=2"
    )

    page = show(f"#traces?run=other&trace={name}&of=other", "reversed.html")
    expect(page.locator("#lost")).to_be_visible()
    expect(page.locator("#count")).to_contain_text("0 of 102")


LEAST_CONTRAST = """() => {
    const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
        .map((x, i) => [0.2126, 0.7152, 0.0722][i] * ((x / 255 + 0.055) / 1.055) ** 2.4)
        .reduce((a, b) => a + b) + 0.05;
    const ground = (node) => {
        const colour = getComputedStyle(node).backgroundColor;
        return colour.startsWith("rgba") ? ground(node.parentElement) : colour;
    };
    return Math.min(...[...document.querySelectorAll("body :not(script, option)")]
        .filter((node) => node.firstChild?.nodeType == 3).map((node) => {
            const style = getComputedStyle(node);
            const ink = node.matches("text") ? style.fill : style.color;
            const ratio = light(ink) / light(ground(node));
            return node.matches(".letter.false") ? Infinity : Math.max(ratio, 1 / ratio);
        }));
}"""


def test_both_themes_can_be_read_and_a_choice_is_kept(show):
    page = show("#traces?run=rash&search=cats&with=false+claim", "reversed.html")
    listed(page).first.click()
    expect(page.locator("#text mark").first).to_be_visible()
    for scheme, ground in (("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 24, 29)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("#trace")).to_have_css("background-color", ground)
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
    page.click("#close")
    expect(press(page, "Light theme")).to_be_hidden()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
