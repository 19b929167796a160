"""The categories of a table: nested columns, their margins, and where each cell stands among them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import distinct_codes, factorized
from pmxnoise.errors import InputError
from pmxnoise.numerics import Ints

MARGIN = "Total"


@dataclass(frozen=True)
class Dimension:
    """A tree of categories. Its nodes are numbered in the order in which they are printed, each margin last.

    Attributes
    ----------
    labels
        One row per node, one column per level.
    ancestors
        For each depth from 0 (the grand total), the node above each leaf.
    """

    columns: list[str]
    labels: pd.DataFrame
    ancestors: list[Ints]

    @property
    def depth(self) -> Ints:
        depth = np.zeros(len(self.labels), np.int64)
        for level, nodes in enumerate(self.ancestors):
            depth[nodes] = level
        return depth

    @property
    def parent(self) -> Ints:
        parent = np.full(len(self.labels), -1)
        for above, nodes in zip(self.ancestors, self.ancestors[1:], strict=False):
            parent[nodes] = above
        return parent


@dataclass(frozen=True)
class Layout:
    """Each cell's node in each dimension."""

    dimensions: list[Dimension]
    nodes: list[Ints]

    @property
    def columns(self) -> list[str]:
        return [name for dimension in self.dimensions for name in dimension.columns]

    def labels(self) -> dict[str, Any]:
        return {
            name: dimension.labels[name].array.take(nodes)
            for dimension, nodes in zip(self.dimensions, self.nodes, strict=True)
            for name in dimension.columns
        }

    def parents(self, index: int) -> Ints:
        """The cell one level up in one dimension, or -1."""
        above = [*self.nodes]
        above[index] = self.dimensions[index].parent[self.nodes[index]]
        numbers, examples = combined([np.concatenate(pair) for pair in zip(self.nodes, above, strict=True)])
        own, wanted = np.split(numbers, 2)
        row = np.full(len(examples), -1)
        row[own] = np.arange(len(own))
        return row[wanted]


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


def read_dimensions(data: pd.DataFrame, by: list[list[str]]) -> tuple[list[Dimension], list[Ints], Ints]:
    """The dimensions, the leaves of each finest cell, and each record's finest cell."""
    coded = {name: distinct_codes(data, name, "by") for columns in by for name in columns}
    finest, examples = combined([index for index, _ in coded.values()])
    ranked = {
        name: _ranked(data[name].iloc[examples], index[examples], codes) for name, (index, codes) in coded.items()
    }
    built = [_dimension({name: ranked[name] for name in columns}) for columns in by]
    return [dimension for dimension, _ in built], [leaf for _, leaf in built], finest


def _dimension(ranked: dict[str, tuple[Ints, pd.Series]]) -> tuple[Dimension, Ints]:
    columns = list(ranked)
    leaf, examples = combined([rank for rank, _ in ranked.values()])
    paths = np.array([rank[examples] for rank, _ in ranked.values()])
    names = [labels for _, labels in ranked.values()]
    _refuse_two_parents(columns, paths, names)
    margin = np.array([[len(labels) - 1] for labels in names])
    levels = np.arange(len(columns))[:, None]
    stacked = np.concatenate([np.where(levels < depth, paths, margin) for depth in range(len(columns) + 1)], axis=1)
    node, examples = combined(list(stacked))
    order = np.lexsort(stacked[::-1, examples])
    labels = {name: names[level].array.take(stacked[level, examples[order]]) for level, name in enumerate(columns)}
    return Dimension(columns, pd.DataFrame(labels), np.split(np.argsort(order)[node], len(columns) + 1)), leaf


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


def _refuse_two_parents(columns: list[str], paths: Ints, names: list[pd.Series]) -> None:
    for level in range(1, len(columns)):
        child, parent = paths[level], paths[level - 1]
        some_parent = np.zeros(len(names[level]), np.int64)
        some_parent[child] = parent
        # A missing category is its own under each parent.
        torn = np.flatnonzero((parent != some_parent[child]) & (child != len(names[level]) - 2))
        if torn.size:
            parents = sorted(map(str, names[level - 1][[parent[torn[0]], some_parent[child[torn[0]]]]]))
            raise InputError(
                f"The {columns[level]} {names[level][child[torn[0]]]!r} stands under two parents in "
                f"{columns[level - 1]!r}: {checks.listing(parents)}. Nested columns go from coarse to fine, with one "
                "parent for each code. To cross two columns, give them as separate dimensions."
            )
