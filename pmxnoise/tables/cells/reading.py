"""Read registers, tables and code hierarchies."""

from typing import Any

import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import as_text
from pmxnoise.errors import FileError, InputError
from pmxnoise.files.numbers import with_numbers
from pmxnoise.files.reading import read_sheet, read_text
from pmxnoise.saving import Location


def read_table(
    path: Location,
    *,
    text: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, Excel, Parquet or SAS transport. Codes keep their leading zeros, and ``NA`` can be a code.

    Parameters
    ----------
    path : str or Path
    text : list of str, optional
        Columns to keep as text even though they look like numbers, for example to merge them with a hierarchy.
    sheet : str, optional
        Needed only if several worksheets hold a table.
    encoding : str, optional
        Needed only for text that is not UTF-8, UTF-16 or Windows-1252.
    decimal : {".", ","}, optional
        Needed only if the numbers can be read in two ways, which is an error otherwise.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "firms.csv"
    >>> _ = path.write_text("firm;country;turnover\\n007;NA;1 250,5\\n")
    >>> read_table(path).to_dict("records")
    [{'firm': '007', 'country': 'NA', 'turnover': 1250.5}]
    """
    found, codes = read_sheet(path, sheet, encoding), checks.as_list(text)
    for name in codes:
        checks.column(found.cells, name, "text")
    frame = with_numbers(found, decimal, codes, _is_code)
    if found.typed:
        frame = frame.assign(**{name: as_text(frame[name]).replace("", None) for name in codes})
    return frame.reset_index(drop=True)


def _is_code(name: str, cells: pd.Series) -> bool:
    """Whether reading a column as numbers would lose something."""
    # Cheap tests come first, because a regular expression on every cell takes longer than reading the file.
    probe = cells.iloc[:1000]
    if cells[cells.str.startswith("0")].str.fullmatch("0[0-9][0-9.]*").any():
        return True
    if (long := cells.str.len() >= 16).any() and (long & cells.str.isdecimal()).any():
        return True
    if set(probe.tolist()) <= {"NA", ""} and (cells == "NA").any() and cells.isin(["NA", ""]).all():
        return True
    if not probe.str.fullmatch(r"(?:[0-9]{1,2}\.[0-9]{1,2})?").all():
        return False
    # Activity codes such as 10.1 and 10.10 are different, and would become one number.
    distinct = pd.Series(cells.unique())
    return bool(distinct.str.rstrip("0").nunique() < len(distinct))


def read_hierarchy(path: Location, names: Any = None, *, encoding: str | None = None) -> pd.DataFrame:
    """Read a tau-Argus ``.hrc`` file into one row per finest code, with one text column per level.

    A branch that ends early repeats its last code, so that data can always be merged on the last column.

    Parameters
    ----------
    path : str or Path
    names : list of str, optional
        The columns, from coarse to fine; by default ``level_1``, ``level_2`` and so on.
    encoding : str, optional
        As for `read_table`.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "activity.hrc"
    >>> _ = path.write_text("C\\n@10\\n@@10.1\\n@11\\n")
    >>> read_hierarchy(path, names=["section", "division", "group"])
      section division group
    0       C       10  10.1
    1       C       11    11
    """
    paths: list[list[str]] = []
    seen: set[str] = set()
    branch: list[str] = []
    for number, line in enumerate(
        read_text(path, encoding).removeprefix("\ufeff").rstrip("\x1a").splitlines(), start=1
    ):
        if not line.strip():
            continue
        code = line.lstrip("@ \t").strip()
        depth = line[: len(line) - len(line.lstrip("@ \t"))].count("@")
        if not code or depth > len(branch):
            raise FileError(f"Line {number} of {path} {'skips a level' if code else 'has no code'}.")
        if code in seen and branch[:depth][-1:] != [code]:
            raise FileError(f"The code {code!r} stands twice in {path}, again on line {number}. A code has one parent.")
        if depth == len(branch) and paths:
            paths.pop()
        branch = [*branch[:depth], code]
        seen.add(code)
        paths.append(branch)
    if not paths:
        raise FileError(f"{path} holds no codes.")
    levels = max(map(len, paths))
    columns = checks.as_list(names) or [f"level_{level + 1}" for level in range(levels)]
    if len(columns) != levels:
        raise InputError(f"The hierarchy has {levels} levels, but names has {len(columns)}.")
    return pd.DataFrame([codes + codes[-1:] * (levels - len(codes)) for codes in paths], columns=columns, dtype="str")
