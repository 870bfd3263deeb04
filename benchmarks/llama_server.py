"""llama.cpp's server, on a free port of this machine, for the benchmarks that time it."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from urllib.request import ProxyHandler, build_opener

import psutil

fetch = build_opener(ProxyHandler({})).open


@contextmanager
def started(command):
    """Its process and its address, once it is ready."""
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with TemporaryFile("w+") as log:
        address = ["--host", "127.0.0.1", "--port", str(port)]
        process = psutil.Popen([*command, *address], stdout=log, stderr=subprocess.STDOUT)
        try:
            while process.poll() is None:
                with suppress(OSError), fetch(f"{url}/health"):
                    break
                time.sleep(0.2)
            else:
                log.seek(0)
                raise SystemExit(f"llama-server did not start:\n{log.read()[-1000:]}")
            yield process, url
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()
