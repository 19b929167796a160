"""Parsing plain numbers straight away is a short cut, so it must never show."""

import random

import pandas as pd
import pyarrow as pa
import pytest

from pmxnoise import PmxnoiseError, tables, trials
from pmxnoise.files.header import Hints
from pmxnoise.files.reading import open_table

ODD_CELLS = [
    *["007", "01.5", "0x10", "1E5", "2e3", "12345678901234567", "-12345678901234567", "10.10", "10.1", "#3"],
    *["1e-07", "1.5E+02", "1.5D+02", "+2", "-0", "0", "1.", ".5", "12.0", "0.05", "0,05", " 7", " 07"],
    *["1.500", "1,500", "2,5", "2.5", "1,234.5", "1 000", "", "NA", ".", "-", "nan", "NaN", "n/a"],
    *["inf", "-Infinity", "BLQ", "<0.5", "true", "Total", "2026-01-02", "08:00"],
    *["-inf", "-nan", "-007", "-.5", "1e", "1e+20", "0e-1", "-0x1", "1-2", "--1", "None", "9" * 15, "9" * 25],
]


def random_file(rng):
    separator = rng.choice(",;\t |")
    mark = "." if separator == "," else rng.choice(".,")
    kinds = [
        lambda: str(rng.randint(0, 300)),
        lambda: f"{rng.uniform(0, 300):.{rng.randint(1, 4)}f}".replace(".", mark),
        lambda: f"{rng.uniform(1, 300):.3f}".replace(".", mark),
        lambda: f"{rng.uniform(10, 11):.1f}",
        lambda: rng.choice(["F", "M", "007", "a,b", "A1e5"]),
    ]
    columns = [kinds[0], kinds[1], *rng.choices(kinds, k=2)]
    rows = [[cell() for cell in columns] for _ in range(14)]
    for _ in range(rng.randint(0, 2)):
        rng.choice(rows[1:])[rng.randrange(4)] = rng.choice(ODD_CELLS)
    lines = [separator.join(f'"{cell}"' if separator in cell or not cell else cell for cell in row) for row in rows]
    if rng.random() < 0.2:
        lines.insert(rng.randrange(6, 14), rng.choice(["", "# a remark", separator.join(["ID", "TIME", "DV", "X"])]))
    return rng.choice(["\n", "\r\n"]).join([separator.join(["ID", "TIME", "DV", "X"]), *lines]), separator


def outcome(read, path, separator):
    try:
        return read(path, sep=separator, header=1)
    except PmxnoiseError as error:
        return pd.DataFrame([str(error)])


@pytest.mark.parametrize("read", [tables.read_table, trials.read_events])
def test_the_short_cut_gives_what_the_text_gives(saved, monkeypatch, read):
    rng = random.Random(0)
    monkeypatch.setattr("pmxnoise.files.text.delimited.SAMPLE_ROWS", 3)
    for _ in range(100):
        text, separator = random_file(rng)
        monkeypatch.setattr("pmxnoise.files.text.delimited._BLOCK_BYTES", rng.choice([100, 10_000]))
        quick = outcome(read, path := saved(text), separator)
        with monkeypatch.context() as patch:
            patch.setattr("pmxnoise.trials.events.reading.are_words", lambda _: False)
            patch.setattr("pmxnoise.files.text.delimited.decimal_mark", lambda *_: None)
            pd.testing.assert_frame_equal(quick, outcome(read, path, separator), check_exact=True, obj=repr(text))


def test_a_column_of_codes_leaves_the_others_on_the_short_cut(saved):
    sheet = open_table(saved("firm,staff,y\n007,3,0.30000000000000004\n"), Hints(needs_text=lambda *_: False))
    assert [cells.type for cells in sheet.columns.values()] == [pa.string(), pa.int64(), pa.float64()]
