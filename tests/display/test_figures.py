import json
import re
from xml.etree import ElementTree

import altair as alt
import pandas as pd
import pytest
from display_support import pictures, small_figure, tips
from support import PARAMS

from pmxnoise import FileError, InputError, tables
from pmxnoise.display import theme
from pmxnoise.display.figure import Figure

STARTS = {"svg": b"<svg", "png": b"\x89PNG", "pdf": b"%PDF", "json": b"{"}


@pytest.mark.parametrize("ending", STARTS)
def test_a_save_replaces_only_an_unchanged_figure(tmp_path, ending):
    path, other = tmp_path / f"figure.{ending}", small_figure(["C", "D"])
    small_figure().save(path)
    first = path.read_bytes()
    other.save(path)
    assert first.startswith(STARTS[ending]) and path.read_bytes() != first
    for foreign in (b"", b"my thesis", first[:40] + b" " + first[40:]):
        path.write_bytes(foreign)
        with pytest.raises(FileError, match="overwrite=True"):
            other.save(path)
        assert path.read_bytes() == foreign
    other.save(path, overwrite=True)
    assert path.read_bytes().startswith(STARTS[ending])


def test_saved_files_stay_valid(tmp_path):
    for ending in ("svg", "json", "png"):
        small_figure().save(tmp_path / f"a.{ending}")
    assert "Sales by firm" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    alt.Chart.from_dict(json.loads((tmp_path / "a.json").read_text()))
    assert (tmp_path / "a.png").read_bytes()[-8:-4] == b"IEND"
    with pytest.raises(InputError, match="ending"):
        small_figure().save(tmp_path / "figure.bmp")


def test_hover_tells_what_is_drawn_and_nothing_else():
    figure = small_figure()
    figure.frames["rows"]["owner"] = "Smith"
    assert sorted(tips(figure.image())) == ["Sales: 0.25\nFirm: B", "Sales: 1,234,567\nFirm: A"]
    assert list(figure.data) == ["firm", "sales", "owner"]


def test_hover_keeps_the_digits_of_a_tiny_value():
    figure = small_figure()
    figure.frames["rows"]["sales"] = [1.23456e-9, 2e-9]
    assert "Sales: 1.23456e-9\nFirm: A" in tips(figure.image())


def test_data_holds_the_grids_own_numbers():
    grid = tables.calib_dominance(PARAMS, sigma_nu=0.3, n=6)
    drawn = grid.plot("profile").data
    pd.testing.assert_frame_equal(drawn[list(grid.data)], grid.data)
    assert set(PARAMS.plot().data["part"]) == {"risks", "losses"}


def test_an_axis_with_one_value_labels_it_exactly():
    figure = tables.calib_dominance(PARAMS, sigma_nu=0.3, n=6).plot("worst")
    labels = re.findall(r">([^<]+)</text>", pictures(figure.image())[0])
    assert "0.3" in labels and "0" not in labels


@pytest.mark.parametrize("label", ["a\vb", "a\0b", "\ud800", "\uffff", "</svg><script>", "\u2028"])
def test_any_label_is_drawn(label):
    figure = small_figure([label, "B"], note=label)
    assert "Sales by firm" in "".join(ElementTree.fromstring(pictures(figure.image())[0]).itertext())


def crowded(rows):
    chart = alt.Chart(rows).mark_point().encode(x="x:Q", color="name:N").properties(width=400)
    return chart | chart


def test_a_wide_chart_with_a_long_legend_is_made_to_fit():
    rows = pd.DataFrame({"x": range(9), "name": [f"A rather long name, number {n}" for n in range(9)]})
    figure = Figure("A title " * 20, crowded, {"rows": rows}, note="A note " * 40)
    assert float(re.search(r'width="(\d+)"', pictures(figure.image())[0])[1]) <= theme.ROOM


def luminance(colour):
    channels = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05


def test_dark_colours_stand_out_from_the_dark_paper():
    series = [theme.DARK[colour] for colour in theme.CONFIG["range"]["category"]]
    assert len(set(series)) == len(series)
    assert min(map(luminance, series)) / luminance(theme.DARK[theme.PAPER]) > 4.5
    assert luminance(theme.DARK[theme.INK]) / luminance(theme.DARK[theme.SHADES[-1]]) > 4.5


def test_restyled_charts_draw_offline():
    chart = small_figure().chart
    for changed in (chart.properties(title="Mine"), chart.properties(title="Mine").configure_axis(grid=False)):
        page = changed._repr_mimebundle_()["text/html"]
        assert "Mine" in pictures(page)[0] and "<script" not in page
