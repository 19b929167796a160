"""Find the row that names the columns, or ask."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import pairwise

from pmxnoise import checks
from pmxnoise.columns import NO_VALUE
from pmxnoise.errors import FileError, InputError

SAMPLE_ROWS = 200
_COMPARED_ROWS = 40
Rows = list[list[str]]

_VALUE = re.compile(r"\W*\d[\d\s.,']*(?:[eEdD][+-]?\d+)?[^\w+]*")
_DATE = re.compile(r"\s*\d{1,4}([-/])\d\d?\1\d{1,4}")
# What offices print in place of a number that is missing or confidential, and a number with a flag.
_STAND_IN = re.compile(r"[.:…–—*-]+|n\.a\.|\[[a-z]\]|[\d.,]+ [a-z]")
# These are as often a name as a stand-in, so they tell nothing.
_NAMES_AND_STAND_INS = ("x", "c")
_DIGITS = re.compile(r"[0-9]+")
_YEAR = re.compile(r"(?:19|20)[0-9]{2}")


@dataclass(frozen=True)
class Hints:
    """What the user declared about a file, and what its reader knows.

    `known` holds the lower-case column names that give a header away. `needs_text` says, from a column's name and
    first cells, whether it matters how its numbers are spelled.
    """

    sheet: str | None = None
    encoding: str | None = None
    sep: str | None = None
    header: int | None = None
    decimal: str | None = None
    row_names: bool = False
    known: Collection[str] = ()
    needs_text: Callable[[str, set[str]], bool] = lambda _name, _cells: True

    def __post_init__(self) -> None:
        if self.decimal is not None:
            checks.choice("decimal", self.decimal, (".", ","))
        if self.header is not None:
            checks.settle(self, header=checks.whole("header", self.header, at_least=1))
        if self.sep is not None and not (isinstance(self.sep, str) and re.fullmatch(r"[\t !#-~]", self.sep)):
            raise InputError('sep must be one character, such as ";". Use " " for any run of spaces.')


def known_header(rows: Rows, known: Collection[str]) -> int | None:
    """The first row with three known names. No row below it has a say."""
    named = (i for i, row in enumerate(rows) if known and len({plain(cell) for cell in row}.intersection(known)) >= 3)
    return next((i for i in named if not _has_values(rows[i])), None)


def plain(name: str) -> str:
    """A name without its unit, its punctuation and its capitals."""
    return re.sub(r"[(\[].*|[\W_]", "", name).lower()


def find_header(rows: Rows, hints: Hints) -> int:
    """The header's place among a file's first rows."""
    if not any("".join(row).strip() for row in rows):
        raise FileError("The file is empty.")
    start = hints.header - 1 if hints.header else known_header(rows, hints.known)
    if start is None and (evident := evident_header(rows)) is not None and not _is_like_a_record(rows, evident):
        start = evident
    if start is None or start >= len(rows) or not "".join(rows[start]).strip():
        raise FileError(
            "It is not clear which line names the columns: several could, or the one that could looks like a record. "
            "Add a header of one line, or give its number with header= (the first line is 1), and the separator with "
            "sep= if it is unusual."
        )
    return start


def evident_header(rows: Rows) -> int | None:
    """The one row that can be the header: it holds no number, and names the columns that the data fills."""
    filled = [{place for place, cell in enumerate(row) if cell.strip()} for row in rows]
    lower = [places for places in filled if len(places) > 1] or [places for places in filled if places]
    counts = Counter(place for places in lower[len(lower) // 2 :] for place in places)
    usual = sorted(place for place, count in counts.items() if 2 * count >= max(counts.values()))
    # The first column may hold row names, which have no heading.
    needed = set(usual[1:] or usual)
    used = [i for i, places in enumerate(filled) if places and not rows[i][0].startswith("# ")]
    full = [i for i in used if needed <= filled[i]]
    if not full:
        return None
    start, gap = full[0], max((i for i in range(full[0]) if not filled[i]), default=-1)
    above = [i for i in used if gap < i < start and not _has_values(rows[i])]
    # A wide row straight above could be a header that leaves a column unnamed.
    rivals = [i for i in above if 2 * len(filled[i] & needed) >= len(needed)]
    if _has_values(rows[start]):
        start, is_unclear = min(rivals, default=start), len(rivals) != 1
    else:
        # A rival that shares a name is only the upper half of a merged heading.
        has_rival = any(set(rows[i]).isdisjoint(filter(None, rows[start])) for i in rivals)
        could_be_data = bool(above) and not any(_has_values(rows[i]) for i in full)
        could_be_title = len(full) > 1 and not filled[start + 1] and not _has_values(rows[full[1]])
        is_unclear = has_rival or could_be_data or could_be_title
    is_continued = any(below and below.isdisjoint(filled[start]) for below in filled[start + 1 : start + 2])
    pairs = (pair for below in rows[start + 1 : start + 2] for pair in zip(rows[start], below, strict=False))
    has_date_above_date = any(all(map(_DATE.match, pair)) for pair in pairs)
    return None if is_unclear or is_continued or has_date_above_date else start


def _is_like_a_record(rows: Rows, start: int) -> bool:
    """Whether a row has no name above a column of numbers, and shows some sign of being data."""
    cells, *lower = ([cell.strip() for cell in row] for row in rows[start : start + _COMPARED_ROWS])
    records = [record for record in lower if any(record) and [*filter(None, record)] != [*filter(None, cells)]]
    # A line as wide, straight above, may be the header: commented out, or with a number in it.
    above = rows[start - 1] if start else []
    is_as_wide = len(above) == len(cells) and 2 * sum(map(bool, above)) > len(cells)
    has_sign = is_as_wide and set(above).isdisjoint(filter(None, cells))
    for place, cell in enumerate(cells):
        column = [record[place] for record in records if place < len(record)]
        filled = list(filter(None, column))
        holds_numbers = 2 * sum(map(bool, map(_VALUE.fullmatch, filled))) > len(filled)
        if not holds_numbers:
            has_sign |= bool(cell and filled) and _is_like(cell, column, filled[0])
        elif cell.lower() in NO_VALUE or _STAND_IN.fullmatch(cell) or cell in filled:
            # Row names are often numbers without a heading.
            has_sign |= bool(cell or place)
        elif cell.lower() not in _NAMES_AND_STAND_INS:
            return False
    return has_sign


def _is_like(cell: str, column: list[str], below: str) -> bool:
    """Whether a cell comes again in its column, or is a date or a code like the next one."""
    # Y may head a column of Y and N, and a box that is ticked may repeat its question.
    comes_again = cell in column and len(cell) > 1 and {cell, ""} != set(column)
    is_code = _DIGITS.search(cell) and not _VALUE.fullmatch(cell)
    return comes_again or bool(is_code and _DIGITS.sub("9", cell) == _DIGITS.sub("9", below))


def _has_values(row: list[str]) -> bool:
    """Whether a row holds numbers, other than the evenly spaced years that head a wide table."""
    values = [cell.strip() for cell in row if _VALUE.fullmatch(cell)]
    if len(values) < 2 or not all(map(_YEAR.fullmatch, values)):
        return bool(values)
    step, *others = (int(later) - int(year) for year, later in pairwise(values))
    return not (set(others) == {step} != {0} if others else abs(step) == 1)
