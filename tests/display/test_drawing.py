"""The process that draws, and what is loaded for it."""

import os
import re
import signal
import subprocess
import sys

import pytest
from display_support import pictures, small_figure, tips, words
from support import PARAMS, ROOT

from pmxnoise import DrawingError, tables
from pmxnoise.display.drawing.loading import vega_script
from pmxnoise.display.drawing.painter import PAINTER, convert

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It needs Linux's limits, forks or folders")


def run(code, *arguments):
    """What a script prints. This returns only when every process that holds the script's output has ended."""
    command = [sys.executable, "-c", f"if True:{code}", *arguments]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests" / "helpers")])}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_drawing_goes_on_after_the_engine_has_crashed_or_refused():
    with pytest.raises(DrawingError, match="stopped"):
        PAINTER.call("no such job")
    with pytest.raises(DrawingError, match="could not be drawn"):
        convert({"mark": "no such mark"}, "svg")
    worker = PAINTER.start()
    worker.send_signal(signal.SIGTERM)
    worker.wait()
    assert "Sales by firm" in words(small_figure())


def test_an_interrupted_drawing_is_not_taken_for_the_next(monkeypatch):
    def interrupt(stream):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("pickle.load", interrupt)
        convert({"title": "First", "mark": "point"}, "svg")
    assert "Second" in convert({"title": "Second", "mark": "point"}, "svg")


@on_linux
def test_forks_draw_their_own_charts_and_no_painter_outlives_its_owner():
    code = """
        import multiprocessing, os, subprocess
        from pmxnoise.display.drawing.painter import convert
        subprocess.DEVNULL = os.dup(1)  # So each painter holds this script's output open for as long as it lives.
        def drawn(title):
            return f">{title}<" in convert({"title": title, "mark": "point"}, "svg")
        first = drawn("Before")
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(first, *pool.map(drawn, ["One", "Two"]), drawn("After"), flush=True)
        os._exit(0)
    """
    assert run(code).split() == ["True"] * 4


@on_linux
def test_under_a_memory_limit_figures_are_the_same_and_save_in_every_form(tmp_path):
    code = """
        import pathlib, resource, sys
        from pmxnoise import DrawingError, tables
        from pmxnoise.display.drawing.painter import convert
        from support import PARAMS
        resource.setrlimit(resource.RLIMIT_AS, (16 * 2**30,) * 2)
        for name, figure in {"params": PARAMS.plot(), "grid": tables.calib_diff().plot()}.items():
            pathlib.Path(sys.argv[1], f"{name}.html").write_text(figure.image(), encoding="utf-8")
        for ending in ("png", "pdf"):
            figure.save(f"{sys.argv[1]}/grid.{ending}")
        midway = {"data": {"values": [{}]}, "mark": {"type": "point", "size": {"expr": "datum.a.b"}}}
        for wrong in ({"mark": "no such mark"}, midway):
            try:
                convert(wrong, "svg")
            except DrawingError:
                print("refused")
    """
    assert run(code, tmp_path).split() == ["refused"] * 2
    assert (tmp_path / "grid.png").read_bytes()[:4] == b"\x89PNG"
    assert (tmp_path / "grid.pdf").read_bytes()[:4] == b"%PDF"
    for name, figure in {"params": PARAMS.plot(), "grid": tables.calib_diff().plot()}.items():
        pages = (tmp_path / f"{name}.html").read_text(encoding="utf-8"), figure.image()
        limited, free = (re.findall(r">([^<]+)</text>", pictures(page)[0]) for page in pages)
        assert limited == free and set(tips(pages[0])) == set(tips(pages[1]))
        limited, free = (int(re.search(r'width="(\d+)', pictures(page)[0])[1]) for page in pages)
        assert limited == pytest.approx(free, abs=3)


@on_linux
def test_a_damaged_or_unwritable_cache_does_no_harm(tmp_path, monkeypatch):
    load = vega_script.__wrapped__
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    script = load()
    (kept,) = tmp_path.rglob("*.js")
    whole = kept.read_bytes()
    kept.write_bytes(whole[:1000] + b"\xff")
    assert load() == script and kept.read_bytes() == whole
    with monkeypatch.context() as patch:
        patch.setattr("pmxnoise.display.drawing.loading.Painter", None)
        assert load() == script
    monkeypatch.setenv("XDG_CACHE_HOME", str(kept))
    assert load() == script


def test_the_grammar_that_altair_did_not_wait_for_works_for_everyone():
    pytest.importorskip("rfc3987_syntax")
    run("""
        import sys
        from pmxnoise.display.drawing.grammar import grammar_deferred
        from pmxnoise.display.drawing.loading import load_altair
        load_altair()
        assert "altair" in sys.modules and not {"rfc3987_syntax", "lark"} & set(sys.modules)
        with grammar_deferred():  # As another thread might, in that moment.
            import rfc3987_syntax as early
            from rfc3987_syntax import *
        import rfc3987_syntax as real
        assert parse is early.parse is real.parse and real is not early
        from jsonschema import FormatChecker
        assert FormatChecker().conforms("urn:a:b", "iri") and not FormatChecker().conforms("a b", "iri")
    """)
