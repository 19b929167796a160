"""Read a column's cells as numbers or as codes, each cell on its own and whatever the column's dtype."""

import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pmxnoise import checks
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_NUMBERS = (int, float, Decimal, np.integer, np.floating)
NO_VALUE = ("", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none")
SUM_ROW = r"(?i)(?:grand ?|sub-?)?(?:totals?|totale|sum|summe|somme|gesamt):?"


def as_numbers(values: pd.Series) -> Floats:
    """Floats, with NaN for every cell that is not a number.

    Examples
    --------
    >>> as_numbers(pd.Series([1, " 2.5", "BLQ", None]))
    array([1. , 2.5, nan, nan])
    """
    if values.dtype.kind not in "iufb":
        return numbers_in(pa.array(as_text(values)))
    return np.asarray(values.to_numpy(dtype=float, na_value=np.nan))


def numbers_in(text: pa.Array) -> Floats:
    """The number that each trimmed text spells, or NaN."""
    numbers = pc.if_else(pc.match_substring_regex(text, f"^{NUMBER}$"), text, None).cast(pa.float64())
    return np.array(numbers.to_numpy(zero_copy_only=False))


def numeric_column(data: pd.DataFrame, name: Any, purpose: str) -> Floats:
    """A column that may hold only numbers and missing cells. The message gives a row, never a value."""
    cells = checks.column(data, name, purpose)
    if cells.dtype.kind in "iufb":
        return as_numbers(cells)
    text = as_text(cells)
    numbers = numbers_in(pa.array(text))
    rows = np.flatnonzero(np.isnan(numbers))
    if (rows := rows[~text.iloc[rows].str.lower().isin(NO_VALUE)]).size:
        raise InputError(
            f"The column {name!r} must hold numbers, but has text in {len(rows):,} of its rows, "
            f"first in row {rows[0] + 1:,}."
        )
    # A reader leaves a column with such a zero as written, whatever the file's decimal mark.
    if text.str.match(r"-?0[0-9]").any() and text.str.fullmatch(r"-?[0-9]{1,3}\.[0-9]{3}").any():
        raise InputError(
            f"The column {name!r} is text, in which a point may be a decimal mark or a thousands separator. "
            "Turn it into numbers, or remove the zeros in front of its amounts in the file."
        )
    return numbers


def as_text(values: pd.Series) -> pd.Series:
    """Trimmed text, with whole numbers spelled without a decimal point and missing cells blank."""
    if values.dtype.kind in "iu" and not values.hasnans:
        values = values.astype(f"{values.dtype.name.lower().removesuffix('[pyarrow]')}[pyarrow]").astype("string")
    elif not isinstance(values.dtype, pd.StringDtype):
        values = pd.Series([spelled(cell) for cell in values.tolist()], index=values.index, dtype="str")
    return values.astype("str").fillna("").str.strip()


def as_codes(values: pd.Series) -> tuple[Ints, pd.Series]:
    """Number the distinct codes of a column, and give their text. A missing or blank cell is -1.

    Examples
    --------
    >>> index, codes = as_codes(pd.Series([123, 123.0, "123", "0123", None]))
    >>> index.tolist(), codes.tolist()
    ([0, 0, 0, 1, -1], ['123', '0123'])
    """
    index, distinct = factorized(as_text(values) if values.dtype == object else values)
    codes = pd.Series(distinct)
    if codes.dtype.kind == "f" and ((codes % 1 == 0) & (codes.abs() < 2**63)).all():
        codes = codes.astype("int64")
    if codes.dtype.kind in "iu":
        return index, as_text(codes)
    codes = as_text(codes).str.replace(r"^(-?[0-9]+)\.0$", r"\1", regex=True)
    if not codes.str.isascii().all():
        codes = codes.str.normalize("NFC")
    merged, distinct = pd.factorize(codes.where(codes != ""))
    return np.append(merged, -1)[index], pd.Series(distinct, dtype="str")


def distinct_codes(data: pd.DataFrame, name: Any, purpose: str) -> tuple[Ints, pd.Series]:
    """`as_codes` for a column in which two spellings of one code would split a cell or a unit."""
    cells = checks.column(data, name, purpose)
    index, codes = as_codes(cells)
    if cells.dtype.kind == "M":
        codes = codes.str.removesuffix(" 00:00:00")
    elif cells.dtype.kind not in "iufb" and not isinstance(cells.dtype, pd.CategoricalDtype):
        folded = (codes if codes.str.isascii().all() else codes.str.normalize("NFKC")).str.lower()
        if (folded != codes).any() and (again := folded.duplicated()).any():
            pair = np.flatnonzero(folded == folded[again.idxmax()])[:2]
            first, second = sorted(int((index == code).argmax()) + 1 for code in pair)
            raise InputError(
                f"Rows {first:,} and {second:,} of {name!r} differ only in letter case. Spell them alike, for example "
                'with .str.upper(). If they really are two codes, say so with .astype("category").'
            )
    return index, codes


def factorized(values: Any) -> tuple[Ints, Any]:
    """Number the distinct values, in no promised order, and list them."""
    if values.dtype == np.int64 and len(values) and values.min() >= 0 and (top := values.max()) < 2 * len(values):
        # For small integers, a lookup table is several times quicker than hashing.
        present = np.zeros(top + 1, bool)
        present[np.asarray(values)] = True
        numbering: Any = np.cumsum(present, dtype=np.int32) - 1
        return numbering.take(np.asarray(values)), np.flatnonzero(present)
    index, distinct = pd.factorize(values)
    return index, distinct


def label_key(label: Any) -> str:
    """What makes two labels the same."""
    return unicodedata.normalize("NFC", spelled(label)).strip().casefold()


def spelled(cell: Any) -> str:
    """One cell as text. The tables engine hashes this spelling, so it never changes: see docs/formats.md."""
    if isinstance(cell, str):
        return cell.encode(errors="replace").decode()
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, bool | np.bool_):
        return str(cell)
    if cell.is_nan() if isinstance(cell, Decimal) else pd.isna(cell) is True:
        return ""
    if isinstance(cell, np.floating):
        # A float32 overflows when it is compared with a larger float.
        cell = cell.item()
    if isinstance(cell, _NUMBERS) and not isinstance(cell, np.timedelta64) and -1e300 < cell < 1e300:
        return str(int(cell)) if cell == int(cell) else repr(float(cell))
    # Python refuses to write out an int of more than 4,300 digits, and Decimal does not.
    return str(Decimal(cell) if type(cell) is int else cell)
