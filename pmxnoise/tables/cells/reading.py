"""Read registers, tables and code hierarchies."""

import re
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from pmxnoise import checks
from pmxnoise.columns import NUMBER, as_text
from pmxnoise.errors import FileError, InputError
from pmxnoise.files.cells import as_written
from pmxnoise.files.header import Hints
from pmxnoise.files.numbers import CODE, Marks, Shapes
from pmxnoise.files.reading import open_table, read_text
from pmxnoise.files.sheet import Sheet
from pmxnoise.saving import Location

_PROBE_ROWS = 1000
# What a code in a classification looks like, unless it starts with a zero.
_DOTTED = re.compile(r"[1-9][0-9]{0,2}(?:\.[0-9]{1,3})?")
_CODE_HEADING = re.compile(r"(?i)code|nace|isic|coicop|(?<![a-z])(?:sic|cpa)(?![a-z])|^activity$")
# Numbers that mean the same to `tabulate` when they are left as text.
_UNMISTAKABLE = re.compile(r"-?[09]+(?:\.(?:[09]{1,2}|[09]{4,}))?")


def read_table(
    path: Location,
    *,
    text: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    header: int | None = None,
    row_names: bool = False,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, Excel, Parquet, SAS, Stata or SPSS. Codes stay as written, and ``NA`` can be a code.

    If the file can be read in two ways, the error names the option to pass.

    Parameters
    ----------
    path : str or Path
    text : list of str, optional
        Columns to keep as text even though they look like numbers, for example to merge them with a hierarchy.
    sheet : str, optional
        The worksheet, if several hold a table.
    encoding : str, optional
        For text that is not UTF-8, UTF-16 or Windows-1252.
    sep : str, optional
        The character between cells.
    header : int, optional
        The line that names the columns, counting from 1.
    row_names : bool, default False
        Whether each row starts with a name that has no heading, as R writes it.
    decimal : {".", ","}, optional

    Examples
    --------
    >>> path = getfixture("tmp_path") / "firms.csv"
    >>> _ = path.write_text("firm;country;turnover\\n007;NA;1 250,5\\n")
    >>> read_table(path).to_dict("records")
    [{'firm': '007', 'country': 'NA', 'turnover': 1250.5}]
    """
    codes = checks.as_list(text)

    def needs_text(name: str, cells: set[str]) -> bool:
        return name in codes or ("." in "".join(cells) and all(map(_DOTTED.fullmatch, cells)))

    found = open_table(path, Hints(sheet, encoding, sep, header, decimal, row_names, needs_text=needs_text))
    for name in codes:
        checks.column(pd.DataFrame(columns=list(found.columns)), name, "text")
    frame = _read_cells(found, codes, decimal) if isinstance(found, Sheet) else found
    for name in codes:
        if frame[name].dtype != "str":
            frame[name] = as_text(frame[name]).replace("", None)
    return frame.reset_index(drop=True)


def _read_cells(sheet: Sheet, codes: list[str], decimal: str | None) -> pd.DataFrame:
    sheet.refuse_merged_numbers(set(list(sheet.columns)[1:]) - set(codes))
    marks = Marks(decimal, sheet)
    with_commas: dict[str, Any] = {}

    def convert(name: str, cells: Any) -> Any:
        if _starts_with_words(cells):
            return as_written(cells)
        column = Shapes(cells, decimal)
        is_typed_text = name in sheet.typed and decimal is None and all(cell is None for cell in sheet.typed[name])
        if _holds_codes(column) or (is_typed_text and _is_plain(column)):
            return as_written(cells)
        numbers = marks.numbers(name, column, column.numeric)
        has_point = decimal == "." or name in marks.decimal_in["."]
        if has_point and _would_lose_a_zero(name, column, numbers):
            return as_written(cells)
        if sheet.separator == "," and name in marks.decimal_in[","]:
            with_commas[name] = cells
        if column.rest and _is_plain(column) and has_point:
            return as_written(cells)
        # A few words among amounts are for `tabulate` to point out. The amounts must not look like words too.
        return pc.coalesce(numbers.cast("string"), as_written(cells)) if column.rest else numbers

    frame = sheet.frame(convert, codes)
    marks.confirm()
    # Among commas, and beside decimal points, "10,11" is a list.
    for name in with_commas.keys() - marks.decimal_in["."] if marks.decimal_in["."] else ():
        frame[name] = pd.array(as_written(with_commas[name]), dtype="str")
    return frame


def _starts_with_words(cells: Any) -> bool:
    """Whether a long column has words, and no number, in its first cells. That spares a look at a million names."""
    start = Shapes(cells[:_PROBE_ROWS], None) if len(cells) > _PROBE_ROWS else None
    return bool(start and start.rest and not start.numeric)


def _is_plain(column: Shapes) -> bool:
    """Whether a spreadsheet would have made numbers of these cells, had they not been entered as text."""
    return bool(column.numeric) and all(re.fullmatch(NUMBER, shape) for shape in column.numeric)


def _holds_codes(column: Shapes) -> bool:
    """Whether reading a column as numbers would lose something."""
    if len(column.currencies) > 1 or any(map(CODE.fullmatch, column.numeric | column.rest)):
        return True
    if column.rest:
        words, numbers = (pc.sum(column.where(shapes)).as_py() for shapes in (column.rest, column.numeric))
        return bool(words >= numbers) or all(map(_UNMISTAKABLE.fullmatch, column.numeric))
    return not column.numeric and column.missing - {""} == {"NA"}


def _would_lose_a_zero(name: str, column: Shapes, numbers: Any) -> bool:
    """Whether codes such as 10.1 and 10.10 would become one, or 10.10 stands under a heading for codes."""
    if not all(map(_DOTTED.fullmatch, column.numeric)):
        return False
    spellings = pc.unique(column.only(column.numeric)).drop_null()
    has_final_zero = pc.any(pc.match_substring_regex(spellings, r"\.[0-9]0$")).as_py()
    return len(spellings) > pc.count_distinct(numbers).as_py() or bool(has_final_zero and _CODE_HEADING.search(name))


def read_hierarchy(
    path: Location, names: Any = None, *, lead: str | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read a tau-Argus ``.hrc`` file into one row per finest code, with one text column per level.

    A branch that ends early repeats its last code, so that data can always be merged on the last column.

    Parameters
    ----------
    path : str or Path
    names : list of str, optional
        The columns, from coarse to fine; by default ``level_1``, ``level_2`` and so on.
    lead : str, optional
        What stands before a code once for each level below the top: tau-Argus's ``<HIERLEADSTRING>``, by default
        ``@``. A file that seems to use another one is refused until you give it.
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
    if lead is not None and not checks.instance("lead", lead, str):
        raise InputError('lead must be at least one character, such as "@".')
    entries = _entries(read_text(path, encoding), lead)
    if not entries:
        raise FileError(f"{path} holds no codes.")
    paths: list[list[str]] = []
    first_line: dict[str, int] = {}
    branch: list[str] = []
    for line, depth, code in entries:
        if not code or depth > len(branch):
            raise FileError(f"Line {line} of {path} {'skips a level' if code else 'has no code'}.")
        if first_line.setdefault(code, line) != line and branch[:depth][-1:] != [code]:
            raise FileError(
                f"The code on line {first_line[code]} of {path} stands twice, again on line {line}. "
                "A code has one parent."
            )
        if depth == len(branch) and paths:
            paths.pop()
        branch = [*branch[:depth], code]
        paths.append(branch)
    levels = max(map(len, paths))
    columns = checks.as_list(names) or [f"level_{level + 1}" for level in range(levels)]
    if len(columns) != levels:
        raise InputError(f"The hierarchy has {levels} levels, but names has {len(columns)}.")
    return pd.DataFrame([codes + codes[-1:] * (levels - len(codes)) for codes in paths], columns=columns, dtype="str")


def _entries(text: str, lead: str | None) -> list[tuple[int, int, str]]:
    """Each code's line, depth and text."""
    mark = lead or "@"
    leads = re.compile(rf"(?:[ \t]*{re.escape(mark)})*")
    lines = [(number, line) for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1) if line.strip(" \t`")]
    entries = []
    for number, line in lines:
        prefix = leads.findall(line)[0] if mark in line else ""
        entries.append((number, prefix.count(mark), line[len(prefix) :].strip()))
    if lead is None and not any(depth for _, depth, _ in entries):
        # In a flat list, a code that starts with a sign, or an indent that does not just align, is another lead.
        is_aligned = len({len(line.rstrip()) for _, line in lines}) == 1
        for number, line in lines:
            if not (line.lstrip() if is_aligned else line)[0].isalnum() and line[0] != lines[0][1][0]:
                raise FileError(
                    f"Line {number} starts with a sign other than @. If that marks a lower level, give it with lead=. "
                    'If the codes have no levels, pass lead="@".'
                )
    return entries
