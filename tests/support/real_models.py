"""A real model for end-to-end tests, as a GGUF file and behind a real Ollama."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import httpx
import psutil
import pytest

from codeloop_jupyter.events import Answer, FrontEnd
from codeloop_jupyter.providers.embedded import library

MODEL_NAME = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
TOOL_CALLING_MODEL_NAME = "HuggingFaceTB/SmolLM3-3B"
OLLAMA_MODEL_NAME = MODEL_NAME.partition("/")[2].lower()
CACHE = Path(__file__).parents[2] / ".cache"


class _Consenting(FrontEnd):
    def show(self, event):
        pass

    def ask(self, question):
        return Answer(True)


@cache
def gguf_path(name=MODEL_NAME):
    """The model's file. The first call on a machine downloads and converts it, which takes minutes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CODELOOP_HOME", str(CACHE / "codeloop"))
        return library.obtain(name, _Consenting())


@contextmanager
def real_ollama():
    """Yields the address of an Ollama of our own, and the name that the model has in it."""
    program, model = _ollama_program(), gguf_path()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{probe.getsockname()[1]}"
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {
            "HOME": scratch,
            "USERPROFILE": scratch,
            "OLLAMA_HOST": url,
            "OLLAMA_MODELS": str(CACHE / "ollama-models"),
            "OLLAMA_NO_CLOUD": "1",
        }
        log = Path(scratch, "log")
        with log.open("wb") as output:
            server = psutil.Popen([program, "serve"], env=environment, stdout=output, stderr=output)
        try:
            _wait_until_up(url, server, log)
            _import_model(program, model, url, Path(scratch), environment)
            yield url, OLLAMA_MODEL_NAME
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in (*server.children(recursive=True), server):
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            server.wait(10)


def _ollama_program():
    program = shutil.which("ollama") or shutil.which("ollama", path=CACHE / "ollama" / "bin")
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("Ollama is missing: micromamba create -y -p .cache/ollama -c conda-forge 'ollama=*=cpu*'")
    return program


def _wait_until_up(url, server, log):
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/api/version", trust_env=False)
        time.sleep(0.1)
    return pytest.fail(f"Ollama did not start:\n{log.read_text()}")


def _import_model(program, model, url, scratch, environment):
    known = httpx.post(f"{url}/api/show", json={"model": OLLAMA_MODEL_NAME}, trust_env=False, timeout=30)
    if known.is_success:
        return
    recipe = scratch / "Modelfile"
    recipe.write_text(f'FROM "{model}"\n')
    command = [program, "create", OLLAMA_MODEL_NAME, "-f", str(recipe)]
    created = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert created.returncode == 0, created.stderr


if __name__ == "__main__":
    # Fills the cache ahead of the tests, so that no test's time limit has to cover a download.
    print(gguf_path(TOOL_CALLING_MODEL_NAME))
    print(gguf_path())
    with real_ollama() as (_, imported):
        print(imported)
