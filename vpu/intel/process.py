"""Intel's compiler as a child process that serves one model after another."""

import atexit
import contextlib
import functools
import json
import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from mo.errors import Unsupported
from mo.formats.files import StrPath
from vpu.intel import environment

_WORKER = Path(__file__).with_name("worker.py")
_SOURCE_LOCATION = re.compile(r"\S+\.[ch]pp:\d+:?|\[ GENERAL_ERROR \]")
_LONGEST_COMPLAINT = 600
_CANNOT_IMPORT = 1  # the status of a Python exception; a crash ends in a signal


class IntelRefusal(Unsupported):
    """Intel's compiler turned the model down, or crashed on it."""


@dataclass(frozen=True)
class Settings:
    """What the compiler is told. By default it is told nothing, as in Intel's own tools."""

    ip: str | None = None
    op: str | None = None
    shaves: int | None = None
    hw: bool = True
    interleave_in: bool = False
    interleave_out: bool = False
    config: Mapping[str, str] = field(default_factory=dict)

    def plugin_config(self) -> dict[str, str]:
        config = {"MYRIAD_ENABLE_HW_ACCELERATION": "YES" if self.hw else "NO"}
        if self.shaves is not None:
            config["MYRIAD_NUMBER_OF_SHAVES"] = str(self.shaves)
            config["MYRIAD_NUMBER_OF_CMX_SLICES"] = str(self.shaves)
            config["MYRIAD_THROUGHPUT_STREAMS"] = "1"
        return config | dict(self.config)


class Compiler:
    """Starts on demand, and again after a crash, so that a crash costs only one model."""

    def __init__(self, patience: float = 3600) -> None:
        self.patience = patience  # seconds for one model
        self._child: subprocess.Popen[str] | None = None
        self._log: IO[bytes] | None = None
        self._turn = threading.Lock()

    def compile(self, model: StrPath, settings: Settings) -> bytes:
        """The blob for an IR or ONNX file, exactly as Intel's compiler makes it."""
        with tempfile.TemporaryDirectory() as folder:
            blob = Path(folder, "model.blob")
            job = vars(settings) | {"config": settings.plugin_config()}
            self._ask(job | {"model": os.path.abspath(model), "blob": str(blob)})
            return blob.read_bytes()

    def read(self, model: StrPath) -> None:
        """Raises unless OpenVINO 2021.4 reads this file."""
        self._ask({"model": os.path.abspath(model), "blob": None})

    def close(self) -> None:
        if self._child is not None and self._log is not None:
            self._child.kill()
            with contextlib.suppress(OSError), self._child, self._log:
                pass  # leaving the block closes the pipes and reaps the child
        self._child = self._log = None

    def _ask(self, job: Mapping[str, Any]) -> None:
        with self._turn:
            try:
                complaint = self._exchange(json.dumps(job))
            except BaseException:
                self.close()  # or a late reply would be taken for the next model's
                raise
        if complaint is not None:
            text = " ".join(_SOURCE_LOCATION.sub("", complaint).split())
            raise IntelRefusal(f"Intel's compiler refused the model: {text[:_LONGEST_COMPLAINT]}")

    def _exchange(self, request: str) -> str | None:
        child = self._running()
        assert child.stdin is not None
        assert child.stdout is not None
        watchdog = threading.Timer(self.patience, child.kill)
        watchdog.start()
        try:
            with contextlib.suppress(BrokenPipeError):
                print(request, file=child.stdin, flush=True)
            reply = child.stdout.readline()
        finally:
            watchdog.cancel()
        if not reply:
            raise self._post_mortem(child.wait())
        complaint: str | None = json.loads(reply)
        return complaint

    def _running(self) -> "subprocess.Popen[str]":
        if self._child is None or self._child.poll() is not None:
            self.close()
            interpreter = environment.prepared()
            self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the child)
            self._child = subprocess.Popen(
                [interpreter.python, "-I", _WORKER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=interpreter.variables(),
                text=True,
            )
        return self._child

    def _post_mortem(self, status: int) -> Exception:
        if status != _CANNOT_IMPORT or self._log is None:
            return IntelRefusal(f"Intel's compiler crashed or hung on the model (status {status})")
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return environment.SetupError(
            f"Intel's compiler does not start: {last_words}",
            hint=f"delete {environment.home()}, and it will be installed afresh",
        )


@functools.cache
def _compiler_of(process_id: int) -> Compiler:
    compiler = Compiler()
    atexit.register(compiler.close)
    return compiler


def shared_compiler() -> Compiler:
    """This process's own: a forked child must not talk to its parent's."""
    return _compiler_of(os.getpid())
