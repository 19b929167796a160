"""vl-convert in a process of its own, because its JavaScript engine aborts the process that it fails in."""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from pmxnoise.errors import DrawingError

_WORKER = Path(__file__).with_name("worker.py")


class Painter:
    """One worker, which starts when it is first needed and again after it has died."""

    _process: subprocess.Popen[bytes] | None
    _turn: "threading.RLock"

    def __init__(self, warm_up: bool) -> None:
        self._command = [sys.executable, "-P", str(_WORKER), *["--warm-up"] * warm_up]
        self._forget()
        atexit.register(self.stop)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def start(self) -> subprocess.Popen[bytes]:
        """Start the worker unless it runs, without waiting for it."""
        with self._turn:
            if self._process is None or self._process.poll() is not None:
                self.stop()
                # Its own session keeps a kernel's interrupt from reaching it.
                self._process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            return self._process

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:
                process.kill()

    def call(self, name: str, **options: Any) -> Any:
        """The result of one of the worker's jobs."""
        with self._turn:
            try:
                process = self.start()
                assert process.stdin and process.stdout
                pickle.dump((name, options), process.stdin)
                process.stdin.flush()
                succeeded, result = pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                self.stop()
                raise DrawingError("The chart could not be drawn: the process that draws stopped. Try again.") from None
            except BaseException:
                self.stop()  # Its late answer would be taken for that of the next call.
                raise
        if not succeeded:
            raise DrawingError(f"The chart could not be drawn: {result.split('    at ')[0].strip()}")
        return result

    def _forget(self) -> None:
        self._process = None
        self._turn = threading.RLock()


PAINTER = Painter(warm_up=True)


def convert(spec: dict[str, Any], form: str, **options: Any) -> Any:
    """A specification as "svg", "png", "pdf" or "scenegraph". No request leaves the machine."""
    return PAINTER.call("draw", spec=spec, form=form, **options)
