"""Being installed must cost other work nothing, and the wheel must hold everything."""

import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HEAVY = "[m for m in ('torch', 'transformers', 'datasets', 'sklearn') if m in sys.modules]"

STOCK = """
from lm_eval.api.registry import get_model
from lm_eval.tasks import TaskManager
manager = TaskManager(include_path="mine")
index = manager.task_index
print(get_model("dummy").__name__, get_model("cotaudit").__name__, get_model("hf").__name__)
ours = index["rfc_halluc_type1"].yaml_path.name
print(index["arc_easy"].yaml_path.name, "rfc_halluc" in index, ours)
print(list(manager.load(["riddles_detect"])["tasks"]["riddles_detect"].dataset["test"]["id"]))
from cotaudit.harness.inspect.registry import INSPECT_TASKS
print(INSPECT_TASKS["riddles"]().dataset[0].metadata["task"])
"""
PLUGIN = """
from cotaudit.core.records import Question
from cotaudit.scorers.answers.gold import grade_gold
from cotaudit.tasks.spec import TaskSpec

def make():
    return TaskSpec("any name", 1, lambda: [Question("r1", "What has keys?", "piano")], grade_gold)
"""
UNRELATED_EVAL = f"""
import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai._util.entrypoints import ensure_entry_points
ensure_entry_points()
output = ModelOutput.from_content("mockllm", "hi")
output.usage = ModelUsage()
model = get_model("mockllm/model", custom_outputs=[output])
[log] = eval(Task([Sample("hi")]), model, display="none")
print(log.status, "cotaudit.harness.inspect.registry" in sys.modules, {HEAVY})
"""


def test_stock_lm_eval_keeps_its_tasks_beside_a_users_and_another_packages(run, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "own.yaml").write_text("task: rfc_halluc_type1\n")
    (tmp_path / "riddles.py").write_text(PLUGIN)
    (info := tmp_path / "riddles-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: riddles\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[cotaudit.tasks]\nriddles = riddles:make\n")
    assert run("python", "-c", STOCK).stdout.splitlines() == [
        "DummyLM CotauditLM HFLM",
        "arc_easy.yaml True own.yaml",
        "['r1']",
        "riddles",
    ]


def test_the_hook_can_be_turned_off(run):
    code = "import lm_eval.models, lm_eval.api.registry as r; print('cotaudit' in r.model_registry)"
    assert run("python", "-c", code).stdout == "True\n"
    assert run("python", "-c", code, COTAUDIT_NO_HOOK="1").stdout == "False\n"


def test_an_unrelated_inspect_eval_imports_nothing_heavy(run):
    assert run("python", "-c", UNRELATED_EVAL).stdout == "success True []\n"


@pytest.mark.parametrize(
    "arguments", [["--help"], ["models"], ["questions", "rfc_halluc", "-o", "q"]]
)
def test_light_commands_import_nothing_heavy(run, arguments):
    code = (
        "import sys; from cotaudit.harness.cli.main import app\n"
        f"app({arguments}, standalone_mode=False); print({HEAVY})"
    )
    assert run("python", "-c", code).stdout.endswith("[]\n")


def test_importing_the_package_imports_nothing_until_a_name_is_used(run):
    light = "[m for m in ('pydantic', 'numpy', 'rich') if m in sys.modules]"
    code = f"import sys, cotaudit; print({light}); cotaudit.grade; print({HEAVY})"
    assert run("python", "-c", code).stdout == "[]\n[]\n"


def test_the_wheel_holds_every_file_and_no_generic_name(run, tmp_path):
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(listing, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    if not names:
        pytest.skip("not a git checkout")
    names = [name for name in names if (ROOT / name).exists()]
    for name in names:
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "source" / name)
    run("python", "-m", "pip", "wheel", "--no-deps", "--quiet", "./source")
    [wheel] = tmp_path.glob("cotaudit-*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    folders = ("core/", "engine/", "scorers/", "probes/", "solvers/", "tasks/", "harness/")
    expected = {f"cotaudit/{n}" for n in names if n.startswith(folders) and not n.endswith(".pth")}
    expected |= {n.replace("api/", "cotaudit/") for n in names if n.startswith("api/")}
    assert packed == expected | {"cotaudit_lm_eval.pth"}
