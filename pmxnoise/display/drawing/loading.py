"""Have the slow parts of the first view ready by the time it is asked for."""

import hashlib
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata

import platformdirs

from pmxnoise import saving
from pmxnoise.display.drawing.grammar import grammar_deferred
from pmxnoise.display.drawing.painter import PAINTER, Painter
from pmxnoise.errors import PmxnoiseError


def head_start() -> None:
    """In a notebook's kernel, let other processes prepare for drawing while the package is still loading."""
    if "ipykernel" not in sys.modules:
        return

    # Whatever fails here fails again, and is reported, when a view needs it.
    def bundle() -> None:
        with suppress(PmxnoiseError):
            vega_script()

    with suppress(OSError, RuntimeError):
        PAINTER.start()
        threading.Thread(target=bundle, name="pmxnoise head start", daemon=True).start()


def load_altair() -> None:
    """Import Altair while the painter starts."""
    if "altair" in sys.modules:
        return
    with suppress(OSError):
        PAINTER.start()
    with grammar_deferred():
        import_module("jsonschema")
    import_module("altair")


@cache
def vega_script() -> str:
    """Vega for the browser. Bundling it is slow, so the user's cache keeps it, under a line with its checksum."""
    kept = platformdirs.user_cache_path("pmxnoise") / f"vega-{metadata.version('vl-convert-python')}.js"
    with suppress(OSError):
        checksum, _, found = kept.read_bytes().partition(b"\n")
        if checksum == _checksum(found):
            return found.decode()
    bundler = Painter(warm_up=False)
    script: str = bundler.call("script")
    bundler.stop()
    with suppress(OSError, PmxnoiseError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        content = _checksum(script.encode()) + b"\n" + script.encode()
        saving.save(kept, content, "a script", lambda path: True, overwrite=False)
    return script


def _checksum(script: bytes) -> bytes:
    return b"// " + hashlib.sha256(script).hexdigest().encode()
