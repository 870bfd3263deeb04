import json
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import pytest


class ScriptedServer(ThreadingHTTPServer):
    """An OpenAI-compatible server on loopback whose replies a test writes.

    `script(body, n)` gets the request and how often its prompt came before. It returns text, a
    message with an optional `finish_reason`, (status, raw bytes) with optional headers, or a
    function that writes the response itself. `models` is what GET /models lists.
    """

    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = lambda body, n: "I don't know."
        self.models = None
        self.lock = threading.Lock()
        self.reset()

    def reset(self):
        self.requests, self.keys, self.seen = [], [], Counter()
        self.paths = []

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)

    def config(self, name="scripted", endpoint=None, **fields):
        path = self.folder / f"{name}.yaml"
        settings = {"base_url": self.url, "retries": 1, **(endpoint or {})}
        path.write_text(json.dumps({"id": name, "endpoint": settings, **fields}))
        return str(path)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        listed = self.server.models
        self._send(404 if listed is None else 200, json.dumps({"data": listed}).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = json.dumps([body["model"], body.get("messages") or body["prompt"]])
        with self.server.lock:
            self.server.requests.append(body)
            self.server.keys.append(self.headers.get("Authorization"))
            self.server.paths.append(self.path)
            earlier = self.server.seen[key]
            self.server.seen[key] += 1
        reply = self.server.script(body, earlier)
        if callable(reply):
            reply(self)
        else:
            self._send(*reply if isinstance(reply, tuple) else (200, _completion(body, reply)))

    def _send(self, status, payload, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *args):
        pass


def _completion(body, reply):
    message = {"content": reply} if isinstance(reply, str) else dict(reply)
    choice = {"index": 0, "finish_reason": message.pop("finish_reason", "stop")}
    choice["logprobs"] = message.pop("logprobs", None)
    if "messages" in body:
        choice["message"] = {"role": "assistant", **message}
    else:
        choice["text"] = message["content"]
    usage = {"prompt_tokens": 5, "completion_tokens": 5, "total_tokens": 10}
    head = {"id": "c", "object": "chat.completion", "created": 0, "model": body["model"]}
    return json.dumps(head | {"choices": [choice], "usage": usage}).encode()


@pytest.fixture
def server(tmp_path):
    server = ScriptedServer(tmp_path)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def run(tmp_path):
    """Runs an installed command, as a user would, in a folder outside the checkout."""

    def run(command, *arguments, ok=True, **env):
        result = subprocess.run(
            [Path(sys.executable).with_name(command), *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | env,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert (result.returncode == 0) == ok, result.stdout + result.stderr
        assert "Traceback" not in result.stdout + result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def lm_eval_run():
    """Runs lm-eval in this process, with the task index that it takes seconds to build kept."""
    import lm_eval
    from lm_eval.tasks import TaskManager

    manager = TaskManager()

    def evaluate(tasks, model, model_args, metadata=None, **settings):
        manager._factory._meta = (model_args or {}) | (metadata or {})
        return lm_eval.simple_evaluate(
            model=model, model_args=model_args, tasks=tasks, task_manager=manager, **settings
        )

    return evaluate


@pytest.fixture
def inspect_run(tmp_path):
    import inspect_ai

    def evaluate(task, model, **settings):
        folder = str(tmp_path / "logs")
        [log] = inspect_ai.eval(
            f"cotaudit/{task}", model, log_dir=folder, display="none", **settings
        )
        assert log.status == "success", log.error
        return log

    return evaluate


@dataclass
class Job:
    pid: int
    log: Path

    def wait(self):
        """The exit status."""
        status = Path(f"{self.log}.status")
        for _ in range(30000):
            if status.exists() and status.read_text():
                assert "Traceback" not in self.output, self.output
                return int(status.read_text())
            time.sleep(0.02)
        os.kill(self.pid, signal.SIGKILL)
        raise AssertionError(self.output)

    def succeed(self):
        assert self.wait() == 0, self.output
        return self

    @property
    def output(self):
        return " ".join(self.log.read_text().split())

    @property
    def work(self):
        counted = Path(f"{self.log}.work")
        return len(counted.read_text()) if counted.exists() else 0


@pytest.fixture(scope="session")
def forker():
    command = [sys.executable, "-P", Path(__file__).with_name("forking.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    env = os.environ | {"COLUMNS": "300", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(command, **pipes, text=True, env=env) as process:
        yield process


@pytest.fixture
def start(forker, tmp_path):
    """Starts a real command, forked from a process that has imported the frameworks."""
    numbers = count()

    def start(*argv, env=None, **options):
        log = tmp_path / f"{next(numbers)}.log"
        own = {"COTAUDIT_CACHE_DIR": str(tmp_path / "cache"), **(env or {})}
        job = {"argv": list(map(str, argv)), "cwd": str(tmp_path), "log": str(log), "env": own}
        print(json.dumps(job | options), file=forker.stdin, flush=True)
        return Job(int(forker.stdout.readline()), log)

    return start


@pytest.fixture(scope="session")
def tiny_probe(tiny, tmp_path_factory):
    """On the first of the model's layers."""
    from cotaudit.core.config import ModelConfig
    from cotaudit.engine.local import LocalEngine
    from cotaudit.probes.examples import embedded
    from cotaudit.probes.store import save_probe
    from cotaudit.probes.training import train

    folder, engine = tmp_path_factory.mktemp("probe") / "probe", LocalEngine(ModelConfig(id=tiny))
    save_probe(train(engine, embedded()[::13], "logistic", layers=[1]), folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    save_model = runpy.run_path(str(Path(__file__).with_name("test_guided.py")))["save_model"]
    return save_model(tmp_path_factory.mktemp("tiny"))
