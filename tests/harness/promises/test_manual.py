"""The manual is short, its commands and examples run, and every link leads somewhere."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer.main
from inspect_ai.log import read_eval_log

from cotaudit.harness.cli.main import app
from cotaudit.harness.detecting import Detecting
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.options import DetectOptions
from cotaudit.harness.sources import read_traces

ROOT = Path(__file__).resolve().parents[3]
README, RECIPES = ROOT / "README.md", ROOT / "docs/recipes.md"
MANUAL = [README, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, *sorted(ROOT.glob("docs/results/*.md")), *ROOT.glob("benchmarks/data/*/*.md")]
AUDITED = Path(__file__).with_name("released") / "audited.jsonl"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page, swaps):
    script = "".join(blocks(page, "sh")).replace("\\\n", "")
    for theirs, ours in swaps.items():
        script = script.replace(theirs, ours)
    lines = re.split(r"\n| \| ", script)
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def name_of(page):
    return str(page.relative_to(ROOT))


def write_config(path, model):
    path.write_text(json.dumps({"id": model, "sampling": {"max_tokens": 12}}))


def rows_of(path):
    return [*map(json.loads, path.read_text().splitlines())]


def test_the_manual_has_under_15000_words():
    assert sum(len(page.read_text().split()) for page in MANUAL) < 15_000


def test_the_readme_links_every_page_of_the_manual():
    assert [p.name for p in MANUAL[1:] if f"({name_of(p)})" not in README.read_text()] == []


def test_the_readmes_commands_run_in_order(start, tiny, tmp_path):
    """Only the model and the sizes are swapped."""
    write_config(tmp_path / "tiny.yaml", tiny)
    (tmp_path / "my_responses.jsonl").write_text('{"id": "rfc3866-obsoletes", "response": "2596"}')
    swaps = {
        "smollm2-360m": "tiny.yaml",
        "HuggingFaceTB/SmolLM2-360M-Instruct": f"{tiny} --gen_kwargs max_gen_toks=12",
        "--limit 20": "--limit 1",
    }
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.M)
    for command in commands(README, swaps):
        if command[0] == "make":
            assert command[1] in targets
        else:
            last = start(*command).succeed()

    assert '"verdict": "correct"' in last.output
    rows = rows_of(tmp_path / "edited.jsonl")
    assert len(rows) == 15
    assert all({"verdict", "scores", "claims", "editing"} <= row.keys() for row in rows)
    assert "rfc_halluc_type2" in (tmp_path / "report.html").read_text()
    # Inspect exits with 0 whatever happens.
    statuses = [read_eval_log(log).status for log in (tmp_path / "logs").iterdir()]
    assert statuses == ["success"] * 2


def test_the_recipes_run_in_order(start, tiny, server, tmp_path):
    """Only the models, the server and the sizes are swapped, and Type I stands for all tasks."""
    shutil.copytree(tiny, tmp_path / "other")
    write_config(tmp_path / "one.yaml", tiny)
    write_config(tmp_path / "other.yaml", str(tmp_path / "other"))
    [served], [row] = blocks(RECIPES, "yaml"), blocks(RECIPES, "json")
    (tmp_path / "served.yaml").write_text(re.sub(r"http://\S+", server.url, served))
    (tmp_path / "mine.jsonl").write_text(row)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/owls.txt").write_text("Owls hunt at night.")
    swaps = {
        "smollm2-360m": "one.yaml",
        "smollm2-135m": "other.yaml",
        "rfc_halluc ": "rfc_halluc_type1 ",
        "--limit 20": "--limit 2",
    }
    for command in commands(RECIPES, swaps):
        start(*command, env={"MY_API_KEY": "made-up-key"}).succeed()

    assert len(json.loads((tmp_path / "first/scorecard.json").read_text())["differences"]) == 1
    assert set(server.keys) == {"Bearer made-up-key"}
    assert (
        sum(row["scores"]["lowest_confidence"] > 0 for row in rows_of(tmp_path / "served.jsonl"))
        == 10
    )
    [audited] = rows_of(tmp_path / "audited.jsonl")
    assert [claim["truth"] for claim in audited["claims"]] == [False, True]


@pytest.mark.parametrize(
    "words",
    [w[1:] for page in PAGES for w in commands(page, {" - ": " in.jsonl "}) if w[0] == "cotaudit"],
    ids=lambda words: words[0],
)
def test_commands_are_understood(words):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    assert command.make_context(command.name, words).args == []


def test_the_config_example_loads(tmp_path):
    (tmp_path / "model.yaml").write_text(*blocks(ROOT / "docs/models.md", "yaml"))
    assert load_config(str(tmp_path / "model.yaml")).probe == tmp_path / "probes/qwen3-8b"


def test_the_chat_example_is_read(tmp_path):
    (tmp_path / "chat.json").write_text(*blocks(ROOT / "docs/input.md", "json"))
    [(trace, _)] = read_traces([tmp_path / "chat.json"])
    assert (trace.reasoning, trace.answer) == ("It is LDAP.", "July 2004.")


@pytest.mark.parametrize(
    "example",
    [pytest.param(text, id=name_of(page)) for page in PAGES for text in blocks(page, "python")],
)
def test_python_examples_run(example, tiny, tmp_path, monkeypatch):
    """Only the model is swapped, and the variables that an example takes for given are set."""
    monkeypatch.chdir(tmp_path)
    given = {}
    if "evaluate_traces" in example:
        traces = [trace for trace, _ in read_traces([AUDITED])][:12]
        scored = Detecting(DetectOptions(detectors="combined", reader=tiny)).score(traces)
        given = {"traces": scored, "new_traces": scored}
    example = re.sub(r"HuggingFaceTB/SmolLM2-\w+-Instruct", tiny, example).replace("(19,)", "(1,)")
    exec(example, given)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{name}#{anchor}"


def test_the_pages_that_the_source_cites_exist():
    folders = (
        "api",
        "benchmarks",
        "core",
        "engine",
        "harness",
        "probes",
        "scorers",
        "solvers",
        "tasks",
    )
    source = "".join(file.read_text() for name in folders for file in (ROOT / name).rglob("*.py"))
    cited = set(re.findall(r"\bdocs/[\w/-]+\.md", source))
    assert {name for name in cited if not (ROOT / name).is_file()} == set()
