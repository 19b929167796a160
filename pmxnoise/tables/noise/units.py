"""The draws of each unit and each contribution. This recipe never changes: see docs/noise-per-unit.md."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from pmxnoise.numerics import Floats, Ints
from pmxnoise.tables.cells.aggregation import Variable
from pmxnoise.tables.cells.contributions import net_sums
from pmxnoise.tables.cells.dimensions import Categories
from pmxnoise.tables.noise.cmac import Blocks, Cmac
from pmxnoise.tables.noise.secret import COMPARED_BITS, Secret, leading_bits
from pmxnoise.tables.policy.params import Params

KEY_MODULUS = 10**9
_HASHED = ("sigma_nu", "sigma_eps", "n", "beta_dominance", "tau_dominance", "beta_prule", "tau_prule")
# The precision of a 32-bit float, so that a column keeps its noise in either width.
_VALUE_BITS = 23
# Enough to tell any two scales apart, and few enough to share a word with the value and its sign and exponent.
_SCALE_BITS, _SCALE_SHIFT = 16, 12 + _VALUE_BITS
_HASH_BATCH = 20_000


@dataclass(frozen=True, eq=False)
class Units:
    """The units, in an order that only the secret and the identifiers fix.

    That order settles which of two equal units leads a cell. So it comes from the half of the tag that no draw uses:
    otherwise the lower draw would always get the larger scale, which is a bias.
    """

    secret: Secret
    tags: Blocks
    _identifiers: pd.Series
    _order: Ints

    @classmethod
    def tagged(cls, secret: Secret, identifiers: pd.Series) -> tuple[Units, Ints]:
        """The units, and the number that each identifier now has."""
        tags = Cmac(secret.key("pmxnoise-tag")).of_texts(identifiers)
        order = np.argsort(_word(tags, 1))
        number = np.empty(len(order), np.int64)
        number[order] = np.arange(len(order))
        return cls(secret, tags.take(order, axis=0), identifiers, order), number

    @cached_property
    def lasting(self) -> Floats:
        """Each unit's standard normal draw, the same in every variable, period, table and set of parameters."""
        return _normal(self.tags)

    @cached_property
    def keys(self) -> Ints:
        """Each unit's part of a cell key, for noise per cell."""
        keys = np.empty(len(self._identifiers), np.int64)
        for start in range(0, len(keys), _HASH_BATCH):
            batch = self._identifiers.iloc[start : start + _HASH_BATCH].astype("binary[pyarrow]").to_numpy()
            keys[start : start + _HASH_BATCH] = self.secret.unit_hashes(batch) % KEY_MODULUS
        return keys[self._order]

    def own(self, variable: Variable, scales: Floats, indicator: str, params: Params) -> Iterator[tuple[slice, Floats]]:
        """Each contribution's own standard normal draw, batch by batch.

        A scale moves when another unit's figure is revised. One draw under two scales could be solved for the value, so
        the scale is hashed too.
        """
        contributions = variable.contributions
        cmac = Cmac(self.secret.key("pmxnoise-own", f"{hashed_text(params)}|{indicator}"))
        cell_tags = self._cell_tags(contributions.layout.categories)
        for batch in contributions.batches():
            scale, value = leading_bits(scales[batch], _SCALE_BITS), leading_bits(variable.amounts[batch], _VALUE_BITS)
            what = _block(cell_tags[contributions.finest[batch]], scale << np.uint64(_SCALE_SHIFT) | value)
            yield batch, _normal(cmac.of_blocks([self.tags.take(contributions.unit[batch], axis=0), what]))

    def data_fingerprint(self, variable: Variable) -> str:
        """The same for the same units with the same totals, whatever the dimensions and the variable's name."""
        totals = net_sums(variable.contributions.unit, variable.amounts)
        units = np.flatnonzero(totals)
        return self.secret.digest(_word(self.tags, 0)[units], leading_bits(totals[units], COMPARED_BITS))

    def cells_fingerprint(self, variable: Variable) -> str:
        """The same for the same finest cells with the same totals and the same margins."""
        layout = variable.contributions.layout
        tags, gross = self._cell_tags(layout.categories), variable.gross[: layout.n_finest]
        order = np.flatnonzero(gross)[np.argsort(tags[gross > 0])]
        levels = sorted(sorted(map(str, level.columns)) for level in layout.published)
        return self.secret.digest(tags[order], leading_bits(gross[order], COMPARED_BITS), text=json.dumps(levels))

    def _cell_tags(self, categories: Mapping[str, Categories]) -> NDArray[np.uint64]:
        """One word for each finest cell, whatever the order of its columns."""
        words = []
        for name, (labels, of_finest) in categories.items():
            tags = Cmac(self.secret.key("pmxnoise-label", str(name))).of_texts(labels.fillna(""))
            words.append(_word(tags, 0)[of_finest])
        return np.asarray(np.bitwise_xor.reduce(words))


def hashed_text(params: Params) -> str:
    """The parameters as they enter the hash."""
    return "|".join(f"{getattr(params, name):.5e}" for name in _HASHED)


def as_hashed(params: Params) -> Params:
    """The params to the six digits that enter the hash, so that equal draws come with equal scales."""
    return replace(params, **dict(zip(_HASHED, map(float, hashed_text(params).split("|")), strict=True)))


def _word(tags: Blocks, half: int) -> NDArray[np.uint64]:
    return tags.view(">u8")[:, half].astype(np.uint64)


def _normal(tags: Blocks) -> Floats:
    return np.asarray(ndtri(((_word(tags, 0) >> 12) + 0.5) / 2**52))


def _block(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> Blocks:
    words = np.empty((len(first), 2), ">u8")
    words[:, 0], words[:, 1] = first, second
    return words.view(np.uint8)
