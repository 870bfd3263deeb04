"""A program that follows the manual of commit 4849942 keeps working."""

import inspect
import json
import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer.main
from inspect_ai.log import read_eval_log

from cotaudit.harness.cli.main import app
from cotaudit.harness.detecting import Detecting
from cotaudit.harness.lmeval.hook import TASK_FOLDER
from cotaudit.harness.models.catalog import load_config
from cotaudit.harness.options import DetectOptions
from cotaudit.harness.sources import read_traces
from cotaudit.scorers.detectors.registry import detector_names
from cotaudit.solvers.search.settings import parse_settings
from cotaudit.tasks.registry import get_task, members

RELEASED = Path(__file__).with_name("released")
EXAMPLES = (RELEASED / "examples.md").read_text()

FLAGS = {
    "questions": "limit rfc-data output",
    "grade": "task judge model opened rfc-data output",
    "select": "task judge model opened rfc-data output",
    "summary": "json",
    "detect": """detectors model part samples nli judge probe stored calibration save-calibration
        evaluation task writer opened rfc-data output""",
    "audit": "index sources judge task rfc-data model probe opened output",
    "edit": """model types positions samples seed max-tokens temperature correction false-claim
        no-conclude index sources judge tokenizer template send-bos task shots opened output""",
    "report": "output tables title task model opened rfc-data",
    "build": "output index texts metadata source rfcs pairs model judge seed",
    "models": "",
    "probe train": "model output data task limit samples kind layers",
    "probe eval": "data model",
}
# Each with the number of arguments that the manual passes it. A method's include `self`.
NAMES = {
    "core.errors.CotauditError": None,
    "core.engine.Engine": None,
    "core.probe.Probe": None,
    "core.statements.SPLITTER": None,
    "core.traces.trace_to_row": 1,
    "core.traces.write_row": 2,
    "engine.local.LocalEngine.append": 3,
    "engine.local.LocalEngine.fallback": None,
    "engine.local.LocalEngine.from_loaded": 2,
    "engine.local.LocalEngine.generate": 3,
    "engine.local.LocalEngine.observe": 4,
    "engine.local.LocalEngine.write": 2,
    "harness.lmeval.hook.register_models": 0,
    "harness.models.backend.open_generator": 1,
    "harness.models.catalog.load_config": 1,
    "harness.models.judges.open_judge": 0,
    "harness.sources.read_traces": 1,
    "probes.default.probe_for": 2,
    "scorers.audit.tables.audit_tables": 1,
    "scorers.detectors.bertscore.BertScore": 2,
    "scorers.evaluation.scores.evaluate_scores": None,
    "tasks.spec.TaskSpec.grade": 3,
}
TASKS = """rfc_halluc rfc_halluc_type1 rfc_halluc_type1_full rfc_halluc_type2 rfc_halluc_control
    rfc_halluc_belief strategyqa_cot csqa_cot truthfulqa_cot truthfulqa_cot_gen"""
CONFIGS = """smollm2-135m smollm2-360m smollm2-1.7b deepseek-r1-distill-qwen-1.5b qwen3-0.6b
    deepseek-r1-distill-qwen-14b qwq-32b llama-2-7b qwen3-8b"""
DETECTORS = """length perplexity logit_entropy attention spectral probe combined ccp selfcheck_ngram
    selfcheck_bertscore selfcheck_nli selfcheck_prompt semantic_entropy
    semantic_entropy_claims hdm2"""
SEARCHES = [
    {"beams": 2, "candidates": 2, "rule": "sample", "statement_tokens": 9},
    {"method": "guided", "probe_weight": 0.3, "probe_temperature": 2, "answer_tokens": 16},
    {"method": "self_consistency", "samples": 3, "answer_pattern": "a"},
    *({"method": method} for method in ("unguided", "greedy", "sampling", "best_of_n")),
]


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", EXAMPLES, re.M | re.S)


def command_of(words):
    """The command that a line's first words name, and the words that are left."""
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@pytest.mark.parametrize("name", FLAGS)
def test_flags(name):
    command, _ = command_of(name.split())
    known = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    assert known >= {f"--{flag}" for flag in FLAGS[name].split()}


@pytest.mark.parametrize("name", NAMES)
def test_python_names(name):
    found = pkgutil.resolve_name(f"cotaudit.{name}")
    if NAMES[name] is not None:
        inspect.signature(found).bind(*range(NAMES[name]))


def test_names_of_tasks_models_detectors_and_searches():
    for task in (name + suffix for name in TASKS.split() for suffix in ("", "_detect")):
        assert members(task)
        assert Path(TASK_FOLDER, f"{task}.yaml").is_file()
    assert all("/" in load_config(name).id for name in CONFIGS.split())
    assert set(detector_names()) >= set(DETECTORS.split())
    assert [parse_settings(s).method for s in SEARCHES] == [
        search.get("method", "guided") for search in SEARCHES
    ]


def test_config_examples(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "none")
    for text in blocks("yaml"):
        (tmp_path / "model.yaml").write_text(text)
        assert f"id: {load_config(str(tmp_path / 'model.yaml')).id}" in text


def test_the_chat_example(tmp_path):
    (tmp_path / "chat.json").write_text(*blocks("json"))
    [(trace, _)] = read_traces([tmp_path / "chat.json"])
    assert (trace.reasoning, trace.answer) == ("It is LDAP.", "July 2004.")


@pytest.fixture
def short(tiny, tmp_path):
    """A model that never ends a reply, with a window that soon does."""
    folder = shutil.copytree(tiny, tmp_path / "short")
    config = json.loads((folder / "config.json").read_text()) | {"max_position_embeddings": 400}
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


@pytest.mark.parametrize("example", blocks("python"), ids=lambda text: text.split()[1])
def test_python_examples(example, short):
    """Only the model is swapped, and the variables that an example takes for given are set."""
    traces = [trace for trace, _ in read_traces([RELEASED / "audited.jsonl"])]
    given = {"scores": [0.1, 0.9], "labels": [0, 1], "question_ids": ["a", "b"]}
    if "evaluate_traces" in example:
        given = {"traces": detected(traces[:12], short)}
        given["new_traces"] = given["traces"]
    example = re.sub(r"HuggingFaceTB/SmolLM2-\w+-Instruct", short, example).replace("(19,)", "(1,)")
    exec(example, given)


def detected(traces, model):
    return Detecting(DetectOptions(detectors="combined", reader=model)).score(traces)


LINES = [line for block in blocks("sh") for line in re.split(r"\n| \| ", block) if line]
STAND_INS = {
    r"\s+#.*|\[--(task|probe).*?\]|[\[\]]| --limit \d+| --gen_kwargs \S+": "",
    r"smollm2-360m|MODEL|served.yaml": "tiny.yaml",
    r"HuggingFaceTB/\S+|\bID\b": "tiny",
    r'"\$\(python.*': str(TASK_FOLDER),
    r"strategyqa_cot|csqa_cot": "rfc_halluc_type1",
    r"(-o|--output_path) [\w/]+": r"\1 out",
    r"FILE\.\.\.|RUN|\bruns?(/picture)?(?= |$)|logs/\d|(?<= )-(?= )": "in.jsonl",
    r"(?<= )(?!out)[\w/]+\.(jsonl|csv)": "in.jsonl",
    r"in.jsonl(?= --rfc-data)": "ldap.jsonl",
}
# These need source data, a package or minutes. Their features' own tests run them.
ONLY_PARSED = re.compile(r"^cotaudit (build|probe)|hdm2|--index|fresh|_detect |combined")


@pytest.mark.parametrize("line", [line for line in LINES if line.startswith("cotaudit")])
def test_commands_are_understood(line):
    line = re.sub(r"[\[\]]", "", line).replace(" - ", " in.jsonl ")
    command, words = command_of(shlex.split(line, comments=True)[1:])
    command.make_context(command.name, words)


def test_commands_run_on_stand_ins(start, tiny, tmp_path):
    shutil.copytree(RELEASED / "rfcs", tmp_path / "my-rfcs")
    shutil.copytree(tiny, tmp_path / "tiny")
    (tmp_path / "tiny.yaml").write_text(json.dumps({"id": tiny, "sampling": {"max_tokens": 8}}))
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/ldap.txt").write_text("RFC 3866 is about LDAP.")
    rows = [
        {"id": question.id, "response": f"It is from {date}."}
        for question in [q for q in get_task("rfc_halluc_type1").load() if q.subset == "date"][:4]
        for date in (question.gold, "May 1961")
    ]
    (tmp_path / "ldap.jsonl").write_text('{"id": "rfc3866-date", "response": "July 2004."}')
    (tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    start("cotaudit", "grade", "own.jsonl", "-o", "in.jsonl").succeed()
    sizes = {
        "cotaudit": "",
        "lm_eval": " --limit 1 --gen_kwargs max_gen_toks=8",
        "inspect": " --limit 1 --max-tokens 8 --epochs 1",
    }
    # test_manual.py runs those that the README still has.
    readme = (Path(__file__).parents[3] / "README.md").read_text()
    left = [line for line in LINES if not (ONLY_PARSED.search(line) or line in readme)]
    for line in sorted(dict.fromkeys(map(with_stand_ins, left)), key=lambda line: "LOG" in line):
        if "LOG" in line:
            line = line.replace("LOG", f"{min((tmp_path / 'logs').iterdir())} --overwrite")
        else:
            line = line.replace("$PWD", str(tmp_path)) + sizes[line.split()[0]]
        start(*shlex.split(line)).succeed()
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
    assert {read_eval_log(log).status for log in (tmp_path / "logs").iterdir()} == {"success"}


def with_stand_ins(line):
    for theirs, ours in STAND_INS.items():
        line = re.sub(theirs, ours, line)
    return line
