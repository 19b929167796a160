"""The categories of a table: its columns, how they nest, and the finest cells that they cross into."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import distinct_codes, factorized
from pmxnoise.errors import InputError
from pmxnoise.numerics import Ints

MARGIN = "Total"
UNNAMED = ""

# Each dimension lists its columns from coarse to fine.
Dimensions: TypeAlias = list[list[str]]


class Categories(NamedTuple):
    """One column. Its labels are in printing order, and end with the missing category and the margin."""

    labels: pd.Series
    of_finest: Ints

    @property
    def missing(self) -> int:
        return len(self.labels) - 2

    @property
    def margin(self) -> int:
        return len(self.labels) - 1


def declared_tables(by: Any) -> dict[str, Dimensions]:
    """The `by` argument as tables by name. A lone table is `UNNAMED`."""
    if not isinstance(by, Mapping):
        return {UNNAMED: _dimensions(by)}
    if not by:
        raise InputError('by needs at least one table, as in {"regions": ["section", "region"]}.')
    return {checks.text("A table's name", name): _dimensions(dimensions) for name, dimensions in by.items()}


def columns_of(*tables: Dimensions) -> list[str]:
    """Each column once, in the order of first mention."""
    return list(dict.fromkeys(name for dimensions in tables for nested in dimensions for name in nested))


def described(dimensions: Dimensions) -> str:
    """Dimensions on one line."""
    return " × ".join(" › ".join(map(str, nested)) for nested in dimensions)


def read_categories(data: pd.DataFrame, tables: Mapping[str, Dimensions]) -> tuple[dict[str, Categories], Ints]:
    """Each column's categories, and each record's finest cell. Cells are numbered by their labels, not by the rows."""
    coded = {name: distinct_codes(data, name, "by") for name in sorted(columns_of(*tables.values()), key=str)}
    for name, (_, codes) in coded.items():
        if data[name].dtype.kind == "f":
            _refuse_lost_zeros(name, codes)
    finest, examples = combined([index for index, _ in coded.values()])
    ranked = {
        name: _ranked(data[name].iloc[examples], index[examples], codes) for name, (index, codes) in coded.items()
    }
    order = np.lexsort([ranks for ranks, _ in ranked.values()][::-1])
    categories = {name: Categories(labels, ranks[order]) for name, (ranks, labels) in ranked.items()}
    for dimensions in tables.values():
        for nested in dimensions:
            for coarse, fine in pairwise(nested):
                _refuse_two_parents(coarse, categories[coarse], fine, categories[fine])
    return categories, np.argsort(order)[finest]


def combined(codes: list[Ints]) -> tuple[Ints, Ints]:
    """Number the distinct combinations of codes (-1 or more), and give a row of each."""
    key, capacity = np.zeros(len(codes[0]), np.int64), 1
    for more in codes:
        radix = int(more.max(initial=0)) + 2
        if capacity * radix >= 2**62:
            key, capacity = pd.factorize(key)[0], len(key)
        key *= radix
        key += more
        key += 1
        capacity *= radix
    index, distinct = factorized(key)
    examples = np.zeros(len(distinct), np.int64)
    examples[index] = np.arange(len(index), dtype=np.int32)
    return index.astype(np.int64, copy=False), examples


def _dimensions(by: Any) -> Dimensions:
    dimensions = [checks.as_list(dimension) for dimension in checks.as_list(by)]
    names = [name for nested in dimensions for name in nested]
    if not dimensions or not all(dimensions) or not all(isinstance(name, str | int) for name in names):
        raise InputError('by needs columns, or lists of nested columns, as in [["section", "division"], "region"].')
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The column {twice[0]!r} is used twice in one table.")
    return dimensions


def _ranked(cells: pd.Series, index: Ints, codes: pd.Series) -> tuple[Ints, pd.Series]:
    """Order codes as declared or else as people would (2 before 10), then the missing category, then the margin."""
    if (codes.str.lower() == MARGIN.lower()).any():
        raise InputError(
            f"The column {cells.name!r} has a category named {MARGIN!r}, like the margins. Rename it or, if those rows "
            "are themselves totals, drop them."
        )
    padded = codes.str.replace("([0-9]+)", r"000000000000\1", regex=True).str.replace(
        "0*([0-9]{12})", r"\1", regex=True
    )
    declared = np.zeros(len(codes) + 1, np.int64)
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered:
        declared[index] = cells.cat.codes
    keys = pd.DataFrame({"declared": declared[:-1], "padded": padded, "code": codes})
    order = keys.sort_values(list(keys)).index.to_numpy()
    labels = pd.concat([codes.take(order), pd.Series([None, MARGIN], dtype="str")], ignore_index=True)
    return np.append(np.argsort(order), len(codes))[index], labels


def _refuse_lost_zeros(name: str, codes: pd.Series) -> None:
    """Among floats, 10.2 beside 10.11 may have been the code 10.20, and would be published under another name."""
    has_two_decimals = codes.str.match(r"[1-9][0-9]*\.[0-9]{2}$").any()
    if has_two_decimals and codes.str.partition(".")[2].str.len().min() < 2:
        raise InputError(
            f"The codes in {name!r} are numbers, so one such as 10.20 has become 10.2. Read the file with "
            f'text=[{name!r}]. If they are right as they are, say so with .astype("category").'
        )


def _refuse_two_parents(coarse: str, parents: Categories, fine: str, children: Categories) -> None:
    child, parent = children.of_finest, parents.of_finest
    some_parent = np.zeros(len(children.labels), np.int64)
    some_parent[child] = parent
    # A missing category is its own under each parent.
    torn = np.flatnonzero((parent != some_parent[child]) & (child != children.missing))
    if torn.size:
        both = sorted(map(str, parents.labels[[parent[torn[0]], some_parent[child[torn[0]]]]]))
        raise InputError(
            f"The {fine} {children.labels[child[torn[0]]]!r} stands under two parents in {coarse!r}: "
            f"{checks.listing(both)}. Nested columns go from coarse to fine, with one parent for each code. "
            "To cross two columns, give them as separate dimensions."
        )
