"""Subject characteristics: how they are declared, and how they are drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import label_key
from pmxnoise.display import Card, Notice, Shown, digits
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.declare.priors import checked_source
from pmxnoise.trials.events.cells import Column
from pmxnoise.trials.events.roles import as_label
from pmxnoise.trials.events.rows import MISSING_CODES

MAX_COVARIATES = 100
MAX_LEVELS = 10_000
_MOST_NUMERIC_LEVELS = 5


@dataclass(frozen=True, repr=False)
class Covariate(Shown):
    """A column to carry into synthetic studies, at the price of a share of the budget.

    Parameters
    ----------
    range : (float, float), optional
        Public bounds of a continuous covariate.
    levels : list, optional
        Public levels of a categorical one.
    source : str
        Where the bounds or levels come from.

    Examples
    --------
    >>> Covariate(levels=["F", "M"], source="protocol").kind
    'categorical'
    """

    range: tuple[float, float] | None = None
    levels: Sequence[Any] | None = None
    source: str = ""
    from_data: bool = False

    def __post_init__(self) -> None:
        if (self.range is not None) + (self.levels is not None) + self.from_data != 1:
            raise InputError("A covariate needs either a range or levels, and not both.")
        checks.settle(self, source=checked_source(self.source))
        if self.range is not None:
            checks.settle(self, range=checks.interval("A covariate's range", self.range, above=-1e30, below=1e30))
        if self.levels is not None:
            levels = tuple(as_label("A level", level) for level in checks.as_list(self.levels))
            checks.within_limit("levels", len(levels), MAX_LEVELS, "Group the rare ones.")
            if not levels or len(set(map(label_key, levels))) < len(levels):
                raise InputError("levels must be a list of labels that differ by more than letter case.")
            checks.settle(self, levels=levels)

    @classmethod
    def bootstrap(cls) -> Covariate:
        """A covariate taken from the data outside the budget. The release is then not differentially private."""
        return cls(source="the confidential study itself", from_data=True)

    @property
    def kind(self) -> str:
        """``"continuous"``, ``"categorical"`` or ``"bootstrap"``."""
        return "bootstrap" if self.from_data else "continuous" if self.range else "categorical"

    def _card(self) -> Card:
        if self.from_data:
            notice = Notice("A release that uses it is not differentially private.", "danger")
            return Card("Covariate", "Taken from the data, outside the budget.", notices=[notice])
        if self.range:
            lead = f"Continuous, from {digits(self.range[0])} to {digits(self.range[1])}."
        else:
            lead = f"Categorical: {checks.listing(self.levels or (), 12)}."
        return Card("Covariate", lead, {"Cost": "a share of the budget", "Source": self.source})


def checked_covariates(covariates: Mapping[str, Covariate] | None) -> dict[str, Covariate]:
    """The ``covariates`` argument, as a dict."""
    given = checks.mapping("covariates", {} if covariates is None else covariates)
    checks.within_limit("covariates", len(given), MAX_COVARIATES, "Each one thins the budget.")
    return {
        checks.text("A covariate's name", name): checks.instance(f"The covariate {name!r}", covariate, Covariate)
        for name, covariate in given.items()
    }


@dataclass(frozen=True)
class Distribution:
    """What generation draws a covariate from: `levels` with `proportions`, or a `range` with or without a `mean`.

    Without an `sd`, the spread around the mean is a sixth of the range.
    """

    range: tuple[float, float] | None = None
    mean: float | None = None
    levels: tuple[Any, ...] | None = None
    proportions: tuple[float, ...] | None = None
    sd: float | None = None

    @classmethod
    def public(cls, covariate: Covariate) -> Distribution:
        """What the declaration alone says."""
        if covariate.range:
            return cls(covariate.range, sum(covariate.range) / 2)
        if covariate.levels:
            return cls.of_counts(covariate.levels, np.zeros(len(covariate.levels)))
        raise InputError("A bootstrap covariate needs data. For prior-only generation, give its range or levels.")

    @classmethod
    def of_counts(cls, levels: Sequence[Any], counts: Floats) -> Distribution:
        """Proportions from counts, which noise may have made negative."""
        weights = np.maximum(counts, 0) if (counts > 0).any() else np.ones(len(counts))
        return cls(levels=tuple(levels), proportions=tuple((weights / weights.sum()).tolist()))

    @classmethod
    def observed(cls, cells: pd.Series, subject: Ints, n_subjects: int) -> Distribution:
        """The bootstrap distribution. It is confidential."""
        column = Column(cells)
        present = column.present & ~np.isin(column.numbers, MISSING_CODES)
        rows = first_rows(present, subject, n_subjects)
        values = cells.iloc[rows[rows >= 0]]
        numbers = Column(values).numbers
        numeric = numbers[np.isfinite(numbers)]
        coded = len(np.unique(numeric)) <= _MOST_NUMERIC_LEVELS and (numeric % 1 == 0).all()
        if 2 * len(numeric) > len(numbers) and not coded:
            low, high = np.percentile(numeric, [1, 99])
            return cls((float(low), float(high)))
        counts = values.value_counts() if len(values) else pd.Series([1], index=[np.nan])
        return cls.of_counts(counts.index.tolist(), counts.to_numpy(float))

    def draw(self, rng: np.random.Generator, size: int) -> pd.Series:
        if self.range is None:
            return pd.Series(self.levels).take(rng.choice(len(self.levels or ()), size, p=self.proportions))
        low, high = self.range
        if self.mean is None:
            return pd.Series(rng.uniform(low, high, size))
        return pd.Series(rng.normal(self.mean, (high - low) / 6 if self.sd is None else self.sd, size).clip(low, high))


def first_rows(present: Mask, subject: Ints, n_subjects: int) -> Ints:
    """Each subject's first row with a value, or -1."""
    rows = np.flatnonzero(present & (subject >= 0))
    first = np.full(n_subjects, len(present))
    np.minimum.at(first, subject[rows], rows)
    return np.where(first < len(present), first, -1)
