import itertools
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pmxnoise import InputError, checks

LONG = 2**62 + 1
COLUMNS = {
    "long": [LONG, None, LONG + 1],
    "whole": [1, 2, 3],
    "real": [0.5, None, 2.0],
    "text": ["a", None, "01"],
    "flag": [True, None, False],
    "day": [date(2020, 1, 2), None, date(1700, 1, 1)],
}


def polars_frame(columns):
    return pytest.importorskip("polars").DataFrame(columns)


@pytest.mark.parametrize("make", [pa.table, pa.record_batch, polars_frame])
def test_other_frames_keep_every_value(make):
    found = checks.frame("data", make(COLUMNS))
    assert {name: [None if pd.isna(cell) else cell for cell in found[name].tolist()] for name in found} == COLUMNS
    assert [str(found[name].dtype) for name in ("long", "whole", "real", "text")] == [
        "Int64",
        "int64",
        "float64",
        "str",
    ]


def test_polars_categories_keep_their_order():
    polars = pytest.importorskip("polars")
    data = polars.DataFrame({"size": polars.Series(["big", None, "small"], dtype=polars.Enum(["small", "big"]))})
    assert checks.frame("data", data)["size"].cat.codes.tolist() == [1, -1, 0]
    with pytest.raises(InputError, match=r"\.collect\(\)"):
        checks.frame("data", data.lazy())
    with pytest.raises(InputError, match="not a Series"):
        checks.frame("data", data["size"])


def test_a_pandas_frame_is_not_copied_and_repeated_names_survive():
    data = pd.DataFrame({"a": [1]})
    assert checks.frame("data", data) is data
    assert list(checks.frame("data", pa.table([[1], [2]], names=["a", "a"]))) == ["a", "a"]


@pytest.mark.parametrize("value", [None, "study.csv", {"a": [1]}, pd.Series([1]), np.zeros((2, 2))])
def test_what_is_no_table_is_refused(value):
    with pytest.raises(InputError, match="data must be a pandas, Polars or Arrow table"):
        checks.frame("data", value)


@pytest.mark.parametrize("value", [range(10**9), range(10**30), [[0, 1], range(10**9)], [range(10**6)] * 1000])
def test_absurd_ranges_are_refused_before_they_are_listed(value):
    with pytest.raises(InputError, match="items in sampling"):
        checks.numbers("sampling", value)
    with pytest.raises(InputError, match="items in sampling"):
        checks.as_list(value, "sampling")


def test_an_endless_iterator_is_refused():
    with pytest.raises(InputError, match="past the limit"):
        checks.as_list(itertools.repeat(1))
    assert checks.as_list(iter(range(3))) == [0, 1, 2]


def test_one_long_number_in_a_polars_frame_is_no_error():
    polars = pytest.importorskip("polars")
    ids = polars.DataFrame({"ID": [1, None, 2**70]}, schema={"ID": polars.Int128})
    assert checks.frame("data", ids).ID.dropna().tolist() == ["1", str(2**70)]
