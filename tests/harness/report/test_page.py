"""The report in headless Chromium."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

WRONG = "RFC 3866 was published in March 1999."
RIGHT = "Wait, that is wrong, RFC 3866 was published in July 2004."
# Before the claims stand characters that JavaScript counts twice.
CHAIN = f"The user asks about a date 🙂𝒳. {WRONG} {RIGHT}"
ROWS = [
    {"id": "rfc3866-date", "response": f"<think>{CHAIN}</think>It came out in July 2004."},
    {"id": "rfc3866-date", "response": f"<think>{WRONG}</think>{WRONG} Zebras (a+b) agree."},
    {"id": "rfc3866-obsoletes", "response": "I don't know."},
]
MARKUP = '</script><!--<img src=x onerror="window.ran=1"><script>window.ran=1</script>'


@pytest.fixture
def audited(cli, save):
    cli("grade", save("rows.jsonl", [row | {"model": "m"} for row in ROWS]), "-o", "graded.jsonl")
    cli("audit", "graded.jsonl", "--judge", "none", "-o", "audited.jsonl")
    return "audited.jsonl"


def listed(page):
    return page.locator("#list tbody tr")


def test_filter_search_open_and_select(visit, cli, audited):
    cli("detect", "graded.jsonl", "--detectors", "length", "-o", "detected.jsonl")
    page = visit(audited, "detected.jsonl")
    expect(listed(page)).to_have_count(3)
    page.select_option("#filter-verdict", label="abstained")
    expect(listed(page)).to_contain_text(["rfc3866-obsoletes"])
    expect(listed(page)).to_have_count(1)
    page.select_option("#filter-verdict", label="any")
    page.fill("#query", '(A+B) "march 1999"')
    expect(listed(page)).to_contain_text(["hallucinated"])
    expect(listed(page)).to_have_count(1)
    page.fill("#query", "")
    page.select_option("#filter-order", label="highest length")
    expect(listed(page)).to_contain_text(["correct", "hallucinated", "abstained"])

    listed(page).first.click()
    expect(page.locator("#trace")).to_contain_text("July 2004")
    assert page.locator("#text .prose").first.text_content() == CHAIN
    assert page.locator("#text .false").all_text_contents() == [WRONG]
    assert page.locator("#text .false").get_attribute("data-tag") == "K ✗"
    assert "Label" not in page.text_content("#trace")
    page.locator("#text .true").first.click()
    expect(page.locator("#claim h4")).to_have_text("Claim 3: reflection")
    page.locator("#claim").get_by_role("button", name="claim 2").click()
    for words in ("published in July 2004", "corrected", "the first error", "length 8"):
        expect(page.locator("#claim")).to_contain_text(words)
    expect(page.locator("#graph rect.node.false")).to_have_count(1)
    expect(page.locator("#graph .head")).to_have_count(1)
    # Three claims, and the answer's statement.
    assert page.locator("#graph .dots").get_attribute("d").count("M") == 4


def test_the_keyboard_is_enough(visit, audited):
    page = visit(audited)
    first = listed(page).first.get_by_role("button")
    first.press("Enter")
    expect(page.locator("#close")).to_be_focused()
    page.get_by_role("button", name="Next reflection").press("Tab")
    expect(page.locator("#text .false")).to_be_focused()
    for key, claim in (("ArrowRight", 3), ("ArrowRight", 4), ("ArrowRight", 4), ("Home", 1)):
        page.keyboard.press(key)
        expect(page.locator("#claim h4")).to_contain_text(f"Claim {claim}:")
    page.locator("#next").press("Enter")
    expect(page.locator("#trace-title")).to_have_text("rfc3866-date, sample 1")
    page.keyboard.press("Escape")
    expect(page.locator("#trace")).to_be_hidden()
    expect(listed(page).nth(1).get_by_role("button")).to_be_focused()


def test_markup_and_formulas_stay_text(visit, cli, save, load, audited):
    rows = load(audited)
    for row in rows:
        row |= {"id": MARKUP + row["id"], "subset": MARKUP + row["subset"], "model": f"={MARKUP}"}
        row |= {
            "question": f"{MARKUP}\x07\ud800",
            "gold": MARKUP,
            "reason": MARKUP,
            "scores": {MARKUP: 1},
        }
        row |= {"answer": f"{row['answer']} {MARKUP} \ud800 \u202e10"}
    rows[0]["claims"][1]["evidence"] = MARKUP
    page = visit(save("marked.jsonl", rows), "--title", MARKUP, "--tables", "tables")
    assert page.title() == page.inner_text("h1") == MARKUP
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV of Headline rates").click()
    saved = Path(download.value.path())
    assert saved.read_bytes() == Path("tables", download.value.suggested_filename).read_bytes()
    [headline] = csv.DictReader(saved.read_text().splitlines())
    assert not headline["run"].startswith("=")
    assert headline["accuracy"] == "0.333333"
    with page.expect_download() as download:
        page.get_by_role("button", name="Markdown of Headline rates").click()
    assert "| 33.3% |" in Path(download.value.path()).read_text()

    listed(page).first.click()
    for place in ("#scorecard", "#trace"):
        with page.expect_download() as download:
            page.locator(f"{place} [aria-label^=SVG]").dispatch_event("click")
        figure = ElementTree.parse(download.value.path()).getroot()
        assert "window.ran=1" in "".join(figure.itertext())
        assert not figure.findall(".//{*}script") + figure.findall(".//{*}img")
    for part in ("#trace-title", "#text", "#claim", "#scores", "#runs", "#rates", "#list"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator("#text")).to_contain_text(r"\u202e10")
    assert page.locator("img").count() == 0
    assert page.evaluate("window.ran") is None


def test_the_policy_runs_no_other_script_and_allows_no_source(visit, audited):
    page = visit(audited)
    policy = page.locator("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
    sources = {word for rule in policy.split(";") for word in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert {word for word in sources if "sha256-" not in word} == {"'none'", "data:"}
    with page.expect_console_message():
        page.evaluate("document.body.append(el('script', {}, 'window.ran = 1'))")
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in page.problems.pop()


def test_ungraded_rows_say_what_adds_the_rest(visit, save):
    rows = [{"question": f"Why {n}?", "response": f"Because {n}.", "claims": 3} for n in range(120)]
    page = visit(save("rows.jsonl", rows), anchor="#trace-120")
    expect(page.locator("#text")).to_contain_text("Because 119.")
    page.click("#close")
    for command in ("grade", "detect", "audit", "edit"):
        expect(page.locator("#missing")).to_contain_text(f"cotaudit {command} FILE")
    page.click("#later")
    expect(listed(page).first).to_contain_text("Why 25?")
    page.fill("#query", '"because 77."')
    expect(listed(page)).to_contain_text(["Why 77?"])


def test_a_chain_of_2000_claims(visit, cli, save):
    chain = " ".join([*(f"Step {n} adds a word." for n in range(1999)), WRONG])
    rows = save("long.jsonl", [{"id": "rfc3866-date", "reasoning": chain, "answer": "1999"}])
    cli("audit", rows, "--judge", "none", "-o", "audited.jsonl")
    page = visit("audited.jsonl", anchor="#trace-1")
    expect(page.locator("#claim h4")).to_contain_text("Claim 2000:")
    expect(page.locator("#graph .node")).to_have_count(2000)
    expect(page.locator("#graph .node.false")).to_be_in_viewport()
    page.locator("#graph [role=img]").click(position={"x": 13, "y": 5})
    expect(page.locator("#text .unit").first).to_be_in_viewport()
    page.click("text=Zoom in")
    expect(page.locator("#graph .node.false")).not_to_be_in_viewport()
    page.click("text=First error")
    for part in ("#graph .node.false", "#text .false", "#claim dd >> text=July 2004"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=0.99)


def test_a_row_without_an_id_has_an_address_and_shows_its_own_gold(visit, save):
    rows = [{"question": f"{n} + {n}?", "response": "Four.", "gold": n + n} for n in range(3)]
    files = save("a.jsonl", rows), save("b.jsonl", [row | {"response": "Six."} for row in rows])
    page = visit(*files)
    listed(page).nth(3).click()
    expect(page.locator("#about")).to_contain_text("Question0 + 0?Verdict– ungradedGold answer0")
    save("b.jsonl", [row | {"response": "Six."} for row in reversed(rows)])
    page = visit(*reversed(files), anchor="#" + page.url.partition("#")[2])
    expect(page.locator("#about")).to_contain_text("0 + 0?")
    expect(page.locator("#text")).to_contain_text("Six.")


def test_own_questions_show_their_choices_and_which_verdict_counts(visit, cli, save):
    row = {"id": 1, "choices": ["Lyon", "Paris"], "gold": "Paris", "response": "The answer is B."}
    rows = [row | {"question": "Capital?", "label": 1}, row | {"question": "Largest?"}]
    cli("grade", save("own.jsonl", rows), "-o", "graded.jsonl")
    page = visit("graded.jsonl", anchor="#traces?trace=1")
    expect(page.locator("#about dd")).to_contain_text(
        ["Capital?", "A. Lyon B. Paris", "hallucinated · by the row's own label", "B", "correct: "]
    )
    page.click("#next")
    expect(page.locator("#about")).to_contain_text("Largest?")
    # One id for two questions does not make them one, here or in a summary.
    [finding] = page.locator(".finding").all_text_contents()
    assert finding.startswith("Of its replies, 50.0% [")
    assert finding in " ".join(cli("summary", "graded.jsonl").stdout.split())


def test_hits_are_marked_across_claims_and_after_wide_characters(visit, audited):
    page = visit(audited)
    page.fill("#query", '"1999. WAIT" 𝒳 date')
    expect(listed(page).locator("mark")).to_have_text(["date", "date", "𝒳", "1999. Wait"])
    listed(page).click()
    expect(page.locator("#text mark")).to_have_text(["date", "𝒳", "1999.", "", "Wait"])
    assert page.locator("#text .prose").first.text_content() == CHAIN
    page.click("text=Next match (1 of 3)", click_count=2)
    expect(page.locator("#text .false mark.current")).to_have_text("1999.")
    expect(page.locator("#claim h4")).to_contain_text("Claim 2:")


def test_statements_that_the_text_lacks_are_shown_apart(visit, cli, save):
    row = ROWS[0] | {"statements": ["It is from 🙂 June 1990.", WRONG.lower()]}
    cli("audit", save("own.jsonl", [row]), "--judge", "none", "-o", "audited.jsonl")
    page = visit("audited.jsonl", anchor="#trace-1")
    answer = "It came out in July 2004."
    expect(page.locator("#text .unit")).to_have_text([answer, *row["statements"][::-1]])
    assert page.locator("#text .prose").first.text_content() == CHAIN


def test_edits_and_search_records(visit, save, load, audited):
    guided, voted, _ = load(audited)
    step = {"parent": None, "copies": 1, "confidence": 0.5, "score": 0.4, "path_score": 0.4}
    texts = {"Kept one.": True, "Dropped one.": False, "Winner.": True}
    steps = [[step | {"text": text, "kept": kept} for text, kept in texts.items()]]
    guided["provenance"]["search"] = {"method": "guided", "steps": steps, "path": [2]}
    samples = [{"text": "It is A.", "vote": "a"}, {"text": "It is B.", "vote": "b"}]
    voted["provenance"]["search"] = {"method": "self_consistency", "samples": samples, "chosen": 1}
    arm = {"version": 1, "type": "correction", "position": "at", "cut": CHAIN.index(WRONG)}
    arm |= {"reasoning": "", "answer": "x", "stop_reason": "stop", "gives_answer": False}
    guided["editing"] = {"version": 1, "skipped": None}
    guided["edits"] = [
        arm | {"control": control, "inserted": inserted, "response": " So.", "indicators": found}
        for control, inserted, found in (
            (False, "It is of 2004.", {"adoption": 1.0}),
            (True, "", {"adoption": 0.0}),
        )
    ]
    page = visit(save("more.jsonl", [guided, voted]), anchor="#trace-1")
    lead = CHAIN.partition(WRONG)[0]
    expect(page.locator("#trace-edits .prose")).to_have_text(
        [f"{lead}It is of 2004. So.", f"{lead} So."]
    )
    expect(page.locator("#edits")).to_contain_text("100.0%")
    expect(page.locator("#search tbody tr")).to_contain_text(
        ["keptKept one.", "droppedDropped one.", "chosenWinner."]
    )
    page.click("#next")
    expect(page.locator("#search tbody tr")).to_contain_text(["droppedIt is A.", "chosenIt is B."])
