"""Imports the frameworks once, then forks a real command for each line of its input.

A line is JSON: argv, cwd, env, log, and optionally `signal` and `after`, which have the command
signal itself once it has saved that often. It answers with the pid, and later writes the exit
status to LOG.status. What a local model is asked to work on is counted in LOG.work.
"""

import atexit
import functools
import gc
import json
import os
import resource
import signal
import sys
from importlib import import_module
from pathlib import Path

COMMANDS = {
    "cotaudit": ("cotaudit.harness.cli.main", "main"),
    "lm_eval": ("lm_eval.__main__", "cli_evaluate"),
    "inspect": ("inspect_ai._cli.main", "main"),
}
HEAVY = (
    *("openai", "lm_eval.evaluator", "lm_eval.loggers", "lm_eval.models", "torch.distributed"),
    *("transformers.models.llama.modeling_llama", "transformers.models.auto.tokenization_auto"),
    *("cotaudit.harness.lmeval.task", "cotaudit.harness.lmeval.guided", "cotaudit.probes.training"),
    *("cotaudit.harness.models.local", "cotaudit.harness.models.endpoint"),
    *("cotaudit.harness.inspect.registry", "cotaudit.harness.inspect.task", "pytablewriter"),
    *(module for module, _ in COMMANDS.values()),
)


def preload():
    for module in HEAVY:
        import_module(module)
    from lm_eval import evaluator, tasks

    from cotaudit.harness.run import resuming
    from cotaudit.tasks.registry import get_task

    get_task("rfc_halluc_type1", None, shots=None).load()
    manager = tasks.TaskManager

    # Indexing lm-eval's own tasks, and listing the packages installed, take seconds each time.
    @functools.wraps(manager.__init__)
    def only_ours(self, *args, init=manager.__init__, **kwargs):
        from cotaudit.harness.lmeval.hook import TASK_FOLDER

        init(self, *args, **kwargs | {"include_defaults": False, "include_path": TASK_FOLDER})

    manager.__init__ = only_ours
    evaluator.add_env_info = lambda results: None
    resuming.code_version(*resuming.EVERYTHING)
    resuming.code_version(*resuming.GENERATING)
    gc.freeze()


def watch(job):
    from cotaudit.core.storage.journal import Journal
    from cotaudit.engine.local import LocalEngine
    from cotaudit.harness import solving

    saves = []

    def save(self, *args, original=Journal.save, **kwargs):
        original(self, *args, **kwargs)
        # A framework grades some samples while it generates others, in no fixed order.
        grades = sys._getframe(1).f_globals["__name__"] == "cotaudit.harness.stage"
        if grades and job["argv"][0] != "cotaudit":
            return
        saves.append(None)
        if len(saves) == job.get("after"):
            os.kill(os.getpid(), job["signal"])

    def counted(original):
        def count(engine, asked, *args, **kwargs):
            with open(f"{job['log']}.work", "a") as stream:
                stream.write("." * len(asked))
            return original(engine, asked, *args, **kwargs)

        return count

    Journal.save = save
    LocalEngine.generate = counted(LocalEngine.generate)
    solving.solve = counted(solving.solve)


def run(job):
    """Ends as Python would, but for the seconds that it takes to unload the modules."""
    os.chdir(job["cwd"])
    os.environ.update(job["env"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (1, 2):
        os.dup2(os.open(job["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    if limit := job.get("largest_file"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    watch(job)
    sys.argv, status = job["argv"], 0
    module, function = COMMANDS[sys.argv[0]]
    atexit._clear()
    try:
        getattr(import_module(module), function)()
    except SystemExit as end:
        status = end.code or 0
        if isinstance(status, str):
            print(status, file=sys.stderr)
            status = 1
    except BaseException as error:
        sys.last_value, status = error, 1
        sys.excepthook(*sys.exc_info())
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    preload()
    for line in sys.stdin:
        job = json.loads(line)
        if os.fork() == 0:
            if (pid := os.fork()) == 0:
                run(job)
            print(pid, flush=True)
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            Path(f"{job['log']}.status").write_text(f"{status}\n")
            os._exit(0)
    try:
        while os.wait():
            pass
    except ChildProcessError:
        os._exit(0)
