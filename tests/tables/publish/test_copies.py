from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from support import PARAMS

from pmxnoise import InputError, tables

RNG = np.random.default_rng(1)
TOTALS = pd.Series(RNG.lognormal(10, 2, 3000).round(2))
CELLS = pd.DataFrame({"y": TOTALS, "x1": TOTALS * RNG.uniform(0.1, 0.6, 3000), "ck": RNG.random(3000)})
COPIES = {
    "text": lambda y: y.astype(str),
    "category": lambda y: y.astype(str).astype("category"),
    "grouped": lambda y: y.map("{:,.2f}".format),
    "decimal comma": lambda y: y.map(lambda v: f"{v:,.2f} €".replace(",", "\u202f").replace(".", ",")),
    "in a label": lambda y: y.map("2024 North ({:.0f})".format),
    "after a year": lambda y: y.map("2024 {:.1f}".format),
    "scientific": lambda y: y.map("{:.3e}".format),
    "padded": lambda y: y.map("{:015.2f}".format),
    "Arabic digits": lambda y: y.astype(str).str.translate({48 + digit: 0x660 + digit for digit in range(10)}),
    "bytes": lambda y: y.map(lambda v: str(v).encode()),
    "Decimal": lambda y: y.map(Decimal),
    "list": lambda y: y.map(lambda v: [v]),
    "float32": lambda y: y.astype("float32"),
    "whole": lambda y: y.astype(int),
    "thousands": lambda y: -y / 1000,
    "duration": lambda y: pd.to_timedelta(y, "s"),
    "mostly missing": lambda y: y.astype(str).where(y.index % 50 == 0),
    "mostly words": lambda y: y.astype(str).where(y.index % 50 == 0, "none"),
}


def kept(column, cells=CELLS):
    return tables.perturb(cells.assign(extra=column), "y", "x1", "ck", PARAMS).publish(keep="extra")


@pytest.mark.parametrize("rows", [1, 4, 3000])
@pytest.mark.parametrize("spelling", COPIES)
def test_a_copy_is_refused_however_it_is_spelled(spelling, rows):
    for name in ("y", "x1"):
        with pytest.raises(InputError, match="or a copy"):
            kept(COPIES[spelling](CELLS[name][:rows]), CELLS[:rows])


@pytest.mark.parametrize("spell", [str, "{:.2f}".format, "{} firms".format])
def test_a_copy_of_small_counts_is_refused(spell):
    counts = pd.DataFrame({"y": [3, 12, 7, 40], "x1": 1, "ck": [0.11, 0.27, 0.33, 0.48]})
    with pytest.raises(InputError, match="or a copy"):
        kept(counts.y.map(spell), counts)


@pytest.mark.parametrize("rows", [1, 2, 4, 3000])
def test_labels_with_numbers_are_kept(rows):
    cells, row = CELLS[:rows], pd.Series(range(rows))
    days = pd.to_datetime("2024-01-01") + pd.to_timedelta(row, "D")
    for labels in (row, 2024, "Q" + (row % 4 + 1).astype(str), (row + 1010) / 100, days, row % 2 == 0, "10-49", "é"):
        assert len(kept(labels, cells)) == rows
    assert len(kept("Q1", cells.assign(x1=cells.y))) == rows
