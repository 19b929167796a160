"""The program behind `painter`: it answers calls until its input closes.

It is run by its path and imports nothing of the package, so that it starts at once.
"""

import contextlib
import pickle
import sys
from functools import cache
from pathlib import Path
from typing import Any

import vl_convert

# V8, vl-convert's JavaScript engine, reserves over 64 GiB of addresses, and aborts where `ulimit -v` allows less.
_ADDRESSES_FOR_V8 = 256 * 2**30


def script() -> str:
    """Vega as one script, from vl-convert's own copy."""
    return vl_convert.javascript_bundle("globalThis.pmxnoiseEmbed = vegaEmbed;")


def draw(spec: dict[str, Any], form: str, **options: Any) -> Any:
    if _has_room_for_v8():
        return getattr(vl_convert, f"vegalite_to_{form}")(spec, allowed_base_urls=[], **options)
    drawn = _interpreted(spec, form)
    return getattr(vl_convert, f"svg_to_{form}")(drawn, **options) if form in ("png", "pdf") else drawn


def _has_room_for_v8() -> bool:
    if sys.platform != "linux":  # No other system enforces the limit.
        return True
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return limit == resource.RLIM_INFINITY or limit >= _ADDRESSES_FOR_V8


def _interpreted(spec: dict[str, Any], form: str) -> Any:
    """The same Vega in QuickJS, which is slower, but needs little memory and has no way to the network."""
    _interpreter().evaljs("void draw(dukpy.spec, dukpy.form)", spec=spec, form=form)
    outcome = _interpreter().evaljs("outcome")
    if "error" in outcome:
        raise ValueError(outcome["error"])
    return outcome["drawn"]


@cache
def _interpreter() -> Any:
    import dukpy  # type: ignore[import-untyped, unused-ignore]

    interpreter = dukpy.JSInterpreter()
    page = (Path(__file__).parent.parent / "browser" / "pageless.js").read_text(encoding="utf-8")
    for source in (page, f"(() => {{ {script()} }})()"):
        interpreter.evaljs(f"{source}; null")
    return interpreter


def serve(warm_up: bool) -> None:
    with contextlib.suppress(ImportError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A crash must not leave a chart's rows in a core file.
    if warm_up:
        draw({"title": "Fonts", "mark": "point"}, "svg")
    jobs: dict[str, Any] = {"script": script, "draw": draw}
    while True:
        name, options = pickle.load(sys.stdin.buffer)
        try:
            answer = True, jobs[name](**options)
        except ValueError as error:
            answer = False, str(error)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    with contextlib.suppress(EOFError):
        serve(warm_up="--warm-up" in sys.argv)
