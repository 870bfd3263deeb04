"""The commands in the README and the Python example run, and every link leads somewhere."""

import json
import re
import shlex
from pathlib import Path

import pytest
from inspect_ai.log import read_eval_log

ROOT = Path(__file__).resolve().parents[3]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def test_the_readmes_commands_run_in_order(start, tiny, tmp_path):
    """Only the model and the sizes are swapped."""
    config = {"id": tiny, "sampling": {"max_tokens": 12}}
    (tmp_path / "tiny.yaml").write_text(json.dumps(config))
    (tmp_path / "my_responses.jsonl").write_text('{"id": "rfc3866-obsoletes", "response": "2596"}')
    swaps = {
        "smollm2-360m": "tiny.yaml",
        "HuggingFaceTB/SmolLM2-360M-Instruct": f"{tiny} --gen_kwargs max_gen_toks=12",
        "--limit 20": "--limit 1",
    }
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.M)
    for line in "".join(blocks(PAGES[0], "sh")).splitlines():
        for theirs, ours in swaps.items():
            line = line.replace(theirs, ours)
        command = shlex.split(line, comments=True)
        if command[0] == "make":
            assert command[1] in targets
        else:
            last = start(*command).succeed()

    assert '"verdict": "correct"' in last.output
    rows = [*map(json.loads, (tmp_path / "edited.jsonl").read_text().splitlines())]
    assert len(rows) == 15
    assert all({"verdict", "scores", "claims", "editing"} <= row.keys() for row in rows)
    assert "rfc_halluc_type2" in (tmp_path / "report.html").read_text()
    # Inspect exits with 0 whatever happens.
    statuses = [read_eval_log(log).status for log in (tmp_path / "logs").iterdir()]
    assert statuses == ["success"] * 2


def test_the_python_example_holds():
    [example] = blocks(ROOT / "docs/python.md", "python")
    names = {}
    exec(example, names)
    assert [trace.verdict.outcome for trace in names["traces"]] == ["correct", "hallucinated"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{name}#{anchor}"
