"""Turn columns of text into numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import NO_VALUE, NUMBER, each_column
from pmxnoise.errors import FileError
from pmxnoise.files.layout import Sheet

_SPACES = " '\u2019\u00a0\u202f"
_OTHER_MARK = {".": ",", ",": "."}
_EITHER_WAY = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_CURRENCIES = "€$£¥"
_PROBE_ROWS = 1000
_NUMBER = re.compile(NUMBER)
_MISSING = {spell(word) for word in NO_VALUE for spell in (str.lower, str.upper, str.title)} | {"NaN"}


def with_numbers(
    sheet: Sheet, decimal: str | None, codes: Collection[str], is_code: Callable[[str, pd.Series], bool]
) -> pd.DataFrame:
    """Convert every column whose cells are all numbers or missing, except `codes` and those that `is_code` spots.

    In the other columns, numbers are respelled with a decimal point when the file has a decimal comma.
    """
    if decimal is not None:
        checks.choice("decimal", decimal, _OTHER_MARK)
    if sheet.typed:
        return sheet.cells
    columns = dict(sheet.cells.items())
    converted: dict[str, pd.Series] = {}
    coded = each_column(lambda name, cells: name in codes or is_code(name, cells), columns)
    measures = {name: cells for name, cells in columns.items() if not coded[name]}
    attempts = each_column(lambda _, cells: _plain_numbers(cells), measures)
    plain = {name: found for name, found in attempts.items() if found is not None}
    measures |= {name: _without_currency(cells) for name, cells in measures.items() if name not in plain}
    fractional = {name: cells for name, cells in measures.items() if name not in plain or plain[name].dtype.kind == "f"}
    mark = decimal or _decimal_mark(fractional, plain, sheet.separator)
    for name, cells in measures.items():
        if name in plain and (mark == "." or name not in fractional):
            converted[name] = plain[name]
        elif _mostly_numeric(cells):
            columns[name] = _respelled(cells, mark)
            if (found := _plain_numbers(columns[name])) is not None:
                converted[name] = found
    texts = {name: cells.mask(cells == "") for name, cells in columns.items() if name not in converted}
    return pd.DataFrame(columns | texts | converted, copy=False)


def _spelling(mark: str) -> str:
    """Numbers with this decimal mark, with or without grouped thousands."""
    grouped = f"[1-9][0-9]{{0,2}}(?:[{_OTHER_MARK[mark]}{_SPACES}][0-9]{{3}})+"
    return f"[+\u2212-]?(?:(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"


_WITH_EITHER_MARK = f"{_spelling('.')}|{_spelling(',')}"


def _without_currency(cells: pd.Series) -> pd.Series:
    """Bare amounts, if the whole column is in one currency. A spreadsheet saves its money format into the text."""
    probe = "".join(cells.iloc[np.flatnonzero(cells != "")[:_PROBE_ROWS]].tolist())
    signs = [sign for sign in _CURRENCIES if sign in probe]
    if len(signs) != 1:
        return cells
    bare = cells.str.replace(f"[{_SPACES}]*[{signs[0]}][{_SPACES}]*", "", regex=True)
    bare = bare.str.replace(r"^\((.+)\)$", r"-\1", regex=True)
    amounts = bare.str.fullmatch(_WITH_EITHER_MARK) | bare.isin(_MISSING)
    return bare if amounts.all() and not bare.isin(_MISSING).all() else cells


def _mostly_numeric(cells: pd.Series) -> bool:
    probe = cells.iloc[:: len(cells) // _PROBE_ROWS + 1]
    probe = probe[~probe.str.lower().isin(NO_VALUE)]
    return bool(probe.empty or probe.str.fullmatch(_WITH_EITHER_MARK).mean() >= 0.2)


def _decimal_mark(columns: dict[str, pd.Series], plain: Collection[str], separator: str | None) -> str:
    """The mark that the file's own numbers prove. A file that proves neither, yet needs one, is refused."""
    if separator != ";" and all(name in plain or not _mostly_numeric(cells) for name, cells in columns.items()):
        return "."
    proof: dict[str, str] = {}
    doubt: dict[str, str] = {}
    for name, cells in columns.items():
        if not _mostly_numeric(cells):
            continue
        fits = {mark: cells.str.fullmatch(_spelling(mark)) for mark in _OTHER_MARK}
        either_way = fits["."] & fits[","] & ~cells.str.isdecimal()
        either_way[either_way] = cells[either_way].str.fullmatch(_EITHER_WAY)
        for mark, other in _OTHER_MARK.items():
            unsure = either_way & cells.str.contains(mark, regex=False) if either_way.any() else either_way
            for places, found in ((proof, fits[mark] & ~fits[other]), (doubt, unsure)):
                if found.any():
                    places.setdefault(mark, f"line {found.idxmax()} of column {name!r}")
    if len(proof) == 1:
        return next(iter(proof))
    if proof and doubt:
        raise FileError(
            f"The file has a decimal point on {proof['.']} and a decimal comma on {proof[',']}. "
            "Use one throughout, or name the columns that hold codes with text=."
        )
    if place := doubt.get(",") or (separator == ";" and doubt.get(".")):
        raise FileError(
            f"The mark in the number on {place} could be a decimal mark or a thousands separator. "
            'Say which mark is the decimal one: decimal="." or decimal=",".'
        )
    # No cell can be read in two ways, so where both marks occur each is a decimal mark.
    return "," if proof else "."


def _respelled(cells: pd.Series, mark: str) -> pd.Series:
    bare = cells.str.replace(f"[{_OTHER_MARK[mark]}{_SPACES}]", "", regex=True)
    bare = bare.str.replace(mark, ".").str.replace("\u2212", "-")
    return bare.where(cells.str.fullmatch(_spelling(mark)), cells)


def _plain_numbers(cells: pd.Series) -> pd.Series | None:
    """Integers or floats, if every cell is one in plain spelling or is missing."""
    probe = set(cells.iloc[:_PROBE_ROWS].tolist())
    if not all(map(_NUMBER.fullmatch, probe - _MISSING)):
        return None
    if not probe & _MISSING:
        for dtype in ("int64", "float64") if all(cell.lstrip("-").isdigit() for cell in probe) else ("float64",):
            if (found := _cast(cells, dtype)) is not None:
                return found
    return _cast(cells.mask(cells.isin(_MISSING)), "float64")


def _cast(cells: pd.Series, dtype: str) -> pd.Series | None:
    import pyarrow

    try:
        numbers = pyarrow.array(cells).cast(dtype)
    except pyarrow.ArrowInvalid:
        return None
    return pd.Series(np.require(numbers, requirements="W"), index=cells.index, copy=False)
