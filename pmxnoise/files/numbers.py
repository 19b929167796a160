"""Read a column's text as numbers, from that column's own evidence.

A cell's *shape* is its text with every digit but a leading zero written as 9. A million amounts have a few dozen
shapes, so the rules are applied to shapes: that is quick, and no cell escapes them.
"""

import re
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmxnoise.columns import NO_VALUE
from pmxnoise.errors import FileError
from pmxnoise.files.cells import bounds_in, is_digit, letters_in, rebuilt
from pmxnoise.files.sheet import Sheet

# Shapes that a number would not give back: 007, 01.1, 1E5, and more digits than a float holds.
CODE = re.compile(r"-?09[09.]*|9+[eE][09]+|9{16,}")

_SPACES, _CURRENCIES = " '\u2019\u00a0\u202f", "€$£¥"
_OTHER = {".": ",", ",": "."}
_PLAIN = {"(": "-", "−": "-", "D": "e", "d": "e"} | dict.fromkeys(f"){_SPACES}{_CURRENCIES}", "")
_MONEY = re.compile(f"[{_SPACES}]*[{_CURRENCIES}][{_SPACES}]*")
# Fortran writes 1.5D+02, and drops the letter from 1.5000-100.
_EXPONENT = r"[eE][+-]?[09]+|[dD][+-][09]+|(?<=\.[09]{4})[+-]999"
_NUMBER = "[+−-]?(?:(?:9{{1,3}}(?:[{group}][09]{{3}})+|[09]+)(?:[{mark}][09]*)?|[{mark}][09]+)(?:{exponent})?"
_SPELLING = {
    mark: re.compile(_NUMBER.format(mark=mark, group=_OTHER[mark] + _SPACES, exponent=_EXPONENT)) for mark in ".,"
}


class Shapes:
    """The distinct shapes of a column: those that are `missing`, those that are `numeric`, and the `rest`.

    The column is Arrow text without nulls, and starts where its buffers do.
    """

    def __init__(self, cells: Any, decimal: str | None) -> None:
        self.cells, self._chunks = cells, [_shapes(chunk) for chunk in cells.chunks]
        self._all = {shape for shapes, _ in self._chunks for shape in shapes}
        self.missing = {shape for shape in self._all if shape.strip(f"{_CURRENCIES} \u00a0").lower() in NO_VALUE}
        self.missing -= {shape for shape in self.missing if shape and not shape.strip(_CURRENCIES)}
        self.numeric = {shape for shape in self._all if not _marks(shape).isdisjoint(decimal or ".,")}
        self.rest = self._all - self.missing - self.numeric
        self.currencies = set("".join(self.numeric)) & set(_CURRENCIES)

    def where(self, shapes: set[str]) -> Any:
        """Whether each cell has one of these shapes."""
        return pa.chunked_array(self._masks(shapes), pa.bool_())

    def only(self, shapes: set[str]) -> Any:
        """The cells of these shapes, and null for the others."""
        if shapes >= self._all:
            return self.cells
        return pa.chunked_array(map(rebuilt, self.cells.chunks, self._masks(shapes)), pa.string())

    def _masks(self, shapes: set[str]) -> list[Any]:
        return [np.array([shape in shapes for shape in own], bool).take(places) for own, places in self._chunks]


class Marks:
    """What the point and the comma mean in the columns of one file.

    1,234 takes its meaning from cells such as 2,5 in its own column. Failing that it can only have the file's usual
    decimal mark: a comma among semicolons, and else a point. All evidence must agree, so one more cell can lead to a
    question, but never to another reading.
    """

    def __init__(self, declared: str | None, sheet: Sheet) -> None:
        self._declared, self._separator, self._lines = declared, sheet.separator, sheet.kept_lines()
        self._usual = "," if sheet.separator == ";" else "."
        self._assumed: dict[str, FileError] = {}
        self.decimal_in = {mark: {name for name, own in sheet.decimals.items() if own == mark} for mark in ".,"}

    def numbers(self, name: str, column: Shapes, shapes: set[str], as_text: bool = False) -> Any:
        """The cells of these shapes as numbers, or as text in plain spelling, and null for the others."""
        signs = set("".join(shapes))
        plain = _PLAIN | {mark: self._meaning(mark, name, column, shapes) for mark in signs & {".", ","}}
        # What is dropped goes first, so that a comma turned into a point is not dropped in its turn.
        changed = sorted((sign for sign in signs if plain.get(sign, sign) != sign), key=plain.__getitem__)
        is_whole = all(plain.get(sign, sign) in "09-" for sign in signs) and max(map(len, shapes), default=0) < 19
        kind = pa.string() if as_text else pa.int64() if is_whole else pa.float64()

        def parsed(cells: Any) -> Any:
            for sign in changed:
                cells = pc.replace_substring(cells, sign, plain[sign])
            if "." in signs and re.search("[09][+-]", " ".join(shapes)):
                cells = pc.replace_substring_regex(cells, r"(\d)([+-])", r"\1e\2")
            return cells.cast(kind)

        return pa.chunked_array(map(parsed, column.only(shapes).chunks), kind)

    def confirm(self) -> None:
        """Ask about an assumed mark if another column has the other one, or if it is a comma and none bears it out."""
        # Among commas, 10,11 may just be a list.
        is_contradicted = self.decimal_in[_OTHER[self._usual]] and self._separator != ","
        is_unproven = self._usual == "," and self.decimal_in[","] <= self._assumed.keys()
        if self._assumed and (is_contradicted or is_unproven):
            raise self._assumed[min(self._assumed)]

    def _meaning(self, mark: str, name: str, column: Shapes, shapes: set[str]) -> str:
        """What a mark becomes in plain spelling: a point, or nothing if it stands between thousands."""
        if self._declared:
            return "." if mark == self._declared else ""
        marked = {shape for shape in shapes if mark in shape}
        unsure = {shape for shape in marked if len(_marks(shape)) == 2}
        proofs = {"." if mark in _marks(shape) else "" for shape in marked - unsure}
        if unsure and mark == self._usual:
            if not proofs:
                self._assumed[name] = self._question(name, column.where(unsure))
            proofs.add(".")
        if unsure and proofs and any(_marks(shape) == {_OTHER[mark]} for shape in shapes):
            proofs.add("")
        if len(proofs) != 1:
            raise self._question(name, column.where(unsure or marked))
        if "." in proofs:
            self.decimal_in[mark].add(name)
        return proofs.pop()

    def _question(self, name: str, doubtful: Any) -> FileError:
        return FileError(
            f"The mark in the number on line {self._lines[pc.index(doubtful, True).as_py()]} of column {name!r} could "
            'be a decimal mark or a thousands separator. Say which mark is the decimal one, with decimal="." or '
            'decimal=",", or name a column of codes with text=.'
        )


def are_words(cells: Any) -> bool:
    """Whether a column starts with a word and holds no digit, so that its shapes need no look."""
    has_digit = (is_digit(letters_in(stretch)).any() for stretch in cells.chunks)
    return (
        len(cells) > 0
        and cells[0].as_py().isalpha()
        and cells[0].as_py().lower() not in NO_VALUE
        and not any(has_digit)
    )


def _shapes(cells: Any) -> tuple[list[str], Any]:
    """The distinct shapes in one stretch of a column, and each cell's place among them."""
    letters, bounds = letters_in(cells), bounds_in(cells)
    digit = is_digit(letters)
    after_digit = np.concatenate([[False], digit])
    after_digit[bounds] = False
    nine = digit & (after_digit[:-1] | (letters != ord("0")))
    coded = rebuilt(cells, letters=np.maximum(letters, nine * np.uint8(ord("9")))).dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy().astype(np.min_scalar_type(len(coded.dictionary)))


@lru_cache(4096)
def _marks(shape: str) -> frozenset[str]:
    """The decimal marks under which a shape is a number. In an amount of money, brackets mean minus."""
    bare, is_money = _MONEY.subn("", shape)
    bare = re.sub(r"^\((.+)\)$", r"-\1", bare) if is_money else bare
    return frozenset(mark for mark, spelling in _SPELLING.items() if spelling.fullmatch(bare))
