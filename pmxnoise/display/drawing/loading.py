"""Have the slow parts of the first view ready by the time it is asked for."""

import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import platformdirs

from pmxnoise import saving
from pmxnoise.display.drawing.painter import PAINTER, Painter
from pmxnoise.errors import PmxnoiseError

_GRAMMAR = "rfc3987_syntax"
_bundling = threading.Lock()


def head_start() -> None:
    """In a notebook's kernel, let other processes prepare for drawing while the package is still loading."""
    if "ipykernel" not in sys.modules:
        return

    def prepare() -> None:
        # Whatever fails here fails again, and is reported, when a view needs it.
        with suppress(OSError, PmxnoiseError):
            PAINTER.start()
            vega_script()

    threading.Thread(target=prepare, name="pmxnoise head start", daemon=True).start()


def load_altair() -> None:
    """Import Altair while the painter starts."""
    if "altair" in sys.modules:
        return
    with suppress(OSError):
        PAINTER.start()
    if _GRAMMAR in sys.modules or not find_spec(_GRAMMAR):
        import_module("altair")
        return
    # Altair imports jsonschema, which imports this grammar of web addresses: most of the wait, and no chart needs it.
    # jsonschema gets a stand-in that loads the real one if it is ever called.
    stand_in = ModuleType(_GRAMMAR)
    vars(stand_in)["is_valid_syntax"] = _is_valid_syntax
    sys.modules[_GRAMMAR] = stand_in
    try:
        import_module("altair")
    finally:
        del sys.modules[_GRAMMAR]


def vega_script() -> str:
    """Vega for the browser, from vl-convert's own copy. Bundling it is slow, so the user's cache keeps it."""
    with _bundling:
        return _vega_script()


@cache
def _vega_script() -> str:
    kept = platformdirs.user_cache_path("pmxnoise") / f"vega-{metadata.version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    bundler = Painter(warm_up=False)
    script: str = bundler.call("javascript_bundle", "globalThis.pmxnoiseEmbed = vegaEmbed;")
    bundler.stop()
    with suppress(OSError, PmxnoiseError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        saving.save(kept, script.encode(), "a script", lambda path: True, overwrite=False)
    return script


def _is_valid_syntax(*arguments: Any) -> Any:
    return import_module(_GRAMMAR).is_valid_syntax(*arguments)
