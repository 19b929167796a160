"""How wrong the public model may be."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pmxnoise import checks
from pmxnoise.display import Card, Shown, digits
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats
from pmxnoise.trials.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer
    from pmxnoise.display.figure import Figure

QUANTITIES = {"pk": "Clearance", "volume": "Volume", "pd": "Effect"}


def checked_source(source: Any) -> str:
    """Every public input says where it comes from, because no check can tell whether it is truly public."""
    return checks.text("source", source, "Say where this input comes from; it must not be the confidential study.")


@dataclass(frozen=True, repr=False)
class Prior(Shown):
    """The range of factors by which a prediction may be wrong.

    Parameters
    ----------
    range : (float, float)
        For example ``(1 / 4, 4)``. A wider range is safer against clipping and costs accuracy in proportion.
    source : str
        Why that range is believed.

    Examples
    --------
    >>> round(Prior((1 / 4, 4), source="scaling literature").span, 2)
    2.77
    """

    range: tuple[float, float]
    source: str = ""

    def __post_init__(self) -> None:
        checks.interval("A prior's range", self.range, above=0)
        bounds = checks.interval("A prior's range", self.range, at_least=1e-9, at_most=1e9)
        checks.settle(self, range=bounds, source=checked_source(self.source))

    @property
    def fold(self) -> float:
        """The upper end over the lower."""
        return self.range[1] / self.range[0]

    @property
    def span(self) -> float:
        """The width in log units."""
        return math.log(self.fold)

    def position(self, log_factor: Any) -> Floats:
        """Where a factor's log stands: 0 at the lower end and 1 at the upper."""
        return np.asarray((log_factor - math.log(self.range[0])) / self.span)

    def factor(self, position: Any) -> Floats:
        """The factor at a position."""
        return np.asarray(np.clip(self.range[0] * np.exp(position * self.span), *self.range))

    def plot(self) -> Figure:
        """The range on a log scale."""
        return VIEWS.figure("prior_ranges", {"Prior": self})

    def range_text(self) -> str:
        """The range in words."""
        return f"{digits(self.range[0])} to {digits(self.range[1])} times the prediction"

    def _card(self) -> Card:
        width = f"{digits(self.fold)}-fold, {digits(self.span)} log units"
        facts = {"Width": width, "Source": self.source}
        return Card("Prior", f"The truth is believed to be {self.range_text()}.", facts, figures=[self.plot])


@dataclass(frozen=True, repr=False)
class Priors(Shown):
    """The corrections to release, each with its prior.

    Parameters
    ----------
    pk : Prior, optional
        For clearance.
    pd : Prior, optional
        For the level of the effect.
    volume : Prior or False, optional
        By default, volume is corrected along with clearance, inside the same range. With False it is still fitted
        but not released, and clearance carries about a third less noise. The classic method corrects no volume.

    Examples
    --------
    >>> list(Priors(pk=Prior((1 / 4, 4), source="scaling literature")).released)
    ['pk', 'volume']
    """

    pk: Prior | None = None
    pd: Prior | None = None
    volume: Prior | Literal[False] | None = None

    def __post_init__(self) -> None:
        if self.volume is not None and self.volume is not False:
            checks.instance("volume", self.volume, Prior)
            if self.pk is None:
                raise InputError("Volume is corrected together with clearance, so a volume prior needs a pk prior.")
        if not self.declared:
            raise InputError("Give at least one prior, such as Priors(pk=Prior((1 / 4, 4), source=...)).")
        for name, prior in self.declared.items():
            checks.instance(name, prior, Prior)

    @property
    def declared(self) -> dict[str, Prior]:
        """The priors that are given, of `pk` and `pd`. Each costs one query."""
        return {name: prior for name in ("pk", "pd") if (prior := getattr(self, name)) is not None}

    @property
    def released(self) -> dict[str, Prior]:
        """The prior of each correction that the default method gives."""
        priors = self.pk, self.pk if self.volume is None else self.volume, self.pd
        return {name: prior for name, prior in zip(QUANTITIES, priors, strict=True) if prior}

    def plot(self) -> Figure:
        """The ranges on a log scale."""
        return VIEWS.figure("prior_ranges", {QUANTITIES[name]: prior for name, prior in self.released.items()})

    def explore(self, epsilon: float = 1.0, n_subjects: int = 12) -> Explorer:
        """See where releases land. ``.value`` is the `preflight` of the current setting."""
        return VIEWS.explorer("explore_priors", self, epsilon, n_subjects)

    def _card(self) -> Card:
        named = {QUANTITIES[name]: prior for name, prior in self.released.items()}
        return Card(
            "Priors",
            " ".join(f"{name} is believed to be {prior.range_text()}." for name, prior in named.items()),
            facts={f"Source for {name.lower()}": prior.source for name, prior in named.items()},
            figures=[self.plot],
        )
