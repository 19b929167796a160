"""The spellings that the tables engine hashes. They are those of format version 1, and may never change."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from pmxnoise import InputError
from pmxnoise.columns import as_codes, numeric_column, spelled

SPELLINGS = [
    (12, "12"),
    (12.0, "12"),
    (-0.0, "0"),
    (1e22, "10000000000000000000000"),
    (0.1, "0.1"),
    (1e300, "1e+300"),
    (10**400, "1" + "0" * 400),
    (np.uint64(2**64 - 1), "18446744073709551615"),
    (np.float32(0.1), "0.10000000149011612"),
    (np.float32("inf"), "inf"),
    (Decimal("1.50"), "1.5"),
    (Decimal("1E+400"), "1E+400"),
    (True, "True"),
    (b"caf\xe9", "caf\N{REPLACEMENT CHARACTER}"),
    ("a\ud800", "a?"),
    (date(2020, 1, 2), "2020-01-02"),
    (pd.Timestamp("2020-01-02"), "2020-01-02 00:00:00"),
    *((missing, "") for missing in (None, np.nan, pd.NA, pd.NaT, Decimal("NaN"))),
]


def test_spellings_are_those_of_format_1():
    assert [spelled(cell) for cell, _ in SPELLINGS] == [text for _, text in SPELLINGS]
    codes = as_codes(pd.Series(["7.0", "7.00", "07", " e\N{COMBINING ACUTE ACCENT} ", "NA"]))[1]
    assert codes.tolist() == ["7", "7.00", "07", "é", "NA"]


@pytest.mark.filterwarnings("error")
def test_odd_cells_have_a_spelling_too():
    cells = [Decimal("sNaN"), 10**5000, np.timedelta64(5, "h"), np.float16(3)]
    assert [spelled(cell) for cell in cells] == ["", "1" + "0" * 5000, "5 hours", "3"]


def test_a_word_in_a_numeric_column_is_refused_by_its_row():
    data = pd.DataFrame({"x": [" 1.5", "N/A", None, "true"]})
    np.testing.assert_equal(numeric_column(data[:3], "x", "the value"), [1.5, np.nan, np.nan])
    with pytest.raises(InputError, match="first in row 4"):
        numeric_column(data, "x", "the value")
