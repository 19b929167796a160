"""The public structural model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas

from pmxnoise import checks
from pmxnoise.display import Card, Shown, Table, percent
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats
from pmxnoise.trials.declare.periods import Design
from pmxnoise.trials.declare.priors import checked_source
from pmxnoise.trials.declare.units import checked_units, concentration_scale, hours, unit_of, with_unit
from pmxnoise.trials.events.cells import Column
from pmxnoise.trials.events.roles import Roles, resolve
from pmxnoise.trials.events.rows import PD, PK, Dosing
from pmxnoise.trials.events.timeline import Events, order_events
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.kinetics.effects import MOST_DOSES_FOLLOWED
from pmxnoise.trials.kinetics.subjects import Subjects
from pmxnoise.trials.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer
    from pmxnoise.display.figure import Figure

_ROUTES = {"iv": "IV bolus", "oral": "oral", "infusion": "infusion", "mixed": "oral and IV"}
_PK_MODELS = [f"{compartments}cmt_{route}" for compartments in (1, 2) for route in _ROUTES]
_PD_PARAMETERS = {
    "none": (),
    "constant": ("baseline",),
    "linear": ("baseline", "slope"),
    "exponential": ("baseline", "plateau", "rate"),
    "emax": ("baseline", "emax", "ec50"),
    "turnover": ("baseline", "kout", "emax", "ec50"),
}
_EFFECTS = {
    "constant": "constant",
    "linear": "changes steadily with time",
    "exponential": "approaches a plateau with time",
    "emax": "follows the concentration at once (Emax)",
    "turnover": "follows the concentration with a delay (turnover)",
}
STANDARD_WEIGHT = 70.0
_LIGHTEST, _HEAVIEST = 1e-6, 1e6
_WEIGHT_EXPONENTS = {"cl": 0.75, "q": 0.75, "v": 1.0, "v2": 1.0}
_DEFAULT_IIV = {"cl": 0.3, "v": 0.2}
_NO_IIV = dict.fromkeys(_DEFAULT_IIV, 0.0)
_PD_LEVELS = ("baseline", "plateau", "slope")
_MEANINGS = {
    "cl": "clearance",
    "v": "central volume",
    "ka": "absorption rate",
    "q": "intercompartmental clearance",
    "v2": "peripheral volume",
    "f": "bioavailability",
    "lag": "delay before absorption",
    "baseline": "effect at the start",
    "kout": "turnover rate",
    "emax": "largest relative change in effect",
    "ec50": "concentration for half the effect",
    "slope": "change in effect per unit of time",
    "plateau": "final effect",
    "rate": "rate of approach to the plateau",
}


@dataclass(frozen=True, repr=False)
class StructuralModel(Shown):
    """A pharmacokinetic model that owes nothing to the confidential study.

    Parameters
    ----------
    pk : str
        ``"1cmt_"`` or ``"2cmt_"``, followed by ``iv``, ``oral``, ``infusion`` or ``mixed``.
    typical : dict
        ``cl`` and ``v``; ``ka`` with a depot; ``q`` and ``v2`` with two compartments; optionally ``f`` and,
        with a depot, ``lag``; and the parameters of `pd`.
    source : str
        Where the values come from.
    pd : str
        ``"none"``, ``"constant"`` (``baseline``), ``"linear"`` (also ``slope``), ``"exponential"``
        (``baseline``, ``plateau``, ``rate``), ``"emax"`` (``baseline``, ``emax``, ``ec50``) or ``"turnover"``
        (also ``kout``). The last two follow the drug, towards ``baseline * (1 + emax * C / (ec50 + C))``.
    iiv : dict
        Coefficients of variation between subjects, by parameter. ``cl`` has 0.3 and ``v`` 0.2 unless they are
        given. An empty dict means no variability.
    residual_cv : float
        The coefficient of variation of each observation.
    allometry : str, optional
        The column of weights in kg. Clearances then scale with (weight / 70) ** 0.75, and volumes with weight / 70.
    units : dict, optional
        The units of ``"time"``, ``"dose"``, ``"concentration"`` and ``"effect"``. They label every view. With both a
        dose and a concentration, volumes are in litres and the conversion is made for you.

    Examples
    --------
    >>> model = StructuralModel("1cmt_iv", typical={"cl": 2, "v": 10}, source="example")
    >>> rows = pandas.DataFrame({"ID": 1, "TIME": [0, 0, 5], "AMT": [100, 0, 0]})
    >>> model.predict(rows).round(3).tolist()
    [10.0, 3.679]
    """

    pk: str
    typical: Mapping[str, float]
    source: str = ""
    _: KW_ONLY
    pd: str = "none"
    iiv: Mapping[str, float] = field(default_factory=_DEFAULT_IIV.copy)
    residual_cv: float = 0.15
    allometry: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        checks.choice("pk", self.pk, _PK_MODELS)
        names = ["cl", "v"]
        names += ["ka", "lag"] if self.route in ("oral", "mixed") else []
        names += ["q", "v2"] if self.pk.startswith("2") else []
        names += ["f", *_PD_PARAMETERS[checks.choice("pd", self.pd, _PD_PARAMETERS)]]
        for argument in ("typical", "iiv"):
            given = checks.mapping(argument, getattr(self, argument))
            if unknown := [name for name in given if name not in names]:
                raise InputError(
                    f"{argument} has {checks.listing(unknown)}, but the parameters of a {self.pk} model with "
                    f"pd={self.pd!r} are {checks.listing(names)}."
                )
        typical = {"f": 1.0, **self.typical}
        if "lag" in names and "lag" not in typical and "lag" not in self.iiv:
            names.remove("lag")
        if missing := [name for name in names if name not in typical]:
            raise InputError(f"typical lacks {checks.listing(missing)}, which this model needs.")
        iiv = {**_DEFAULT_IIV, **self.iiv} if self.iiv else _NO_IIV
        checks.settle(
            self,
            typical={name: _checked_parameter(name, typical[name]) for name in names},
            iiv={name: checks.number(f"The iiv of {name}", cv, at_least=0, at_most=10) for name, cv in iiv.items()},
            residual_cv=checks.number("residual_cv", self.residual_cv, at_least=0, at_most=10),
            units=checked_units(self.units),
            source=checked_source(self.source),
        )
        if self.allometry is not None:
            checks.text("allometry", self.allometry, 'It names the column of weights, such as "WT".')

    @classmethod
    def from_saved(cls, fields: Mapping[str, Any]) -> StructuralModel:
        """A model as a file holds it. There, a parameter that `iiv` leaves out does not vary."""
        saved: dict[str, Any] = {**fields, "iiv": {**_NO_IIV, **fields["iiv"]}}
        return cls(**saved)

    @property
    def route(self) -> str:
        """``"iv"``, ``"oral"``, ``"infusion"`` or ``"mixed"``."""
        return self.pk.partition("_")[2]

    @property
    def effect_follows_drug(self) -> bool:
        return "ec50" in self.typical

    def parameters(self, shape: Any, weight: Any = STANDARD_WEIGHT) -> dict[str, Floats]:
        """The typical values as arrays, for the kinetics."""
        values = {**self.typical, "scale": concentration_scale(self.units)}
        values |= {"f_central": 1.0} if self.route == "mixed" else {}
        arrays = {name: np.full(shape, value) for name, value in values.items()}
        if self.allometry is not None:
            for name in arrays.keys() & _WEIGHT_EXPONENTS:
                arrays[name] *= (weight / STANDARD_WEIGHT) ** _WEIGHT_EXPONENTS[name]
        return arrays

    def unit(self, quantity: str) -> str:
        """The unit of a parameter or of time, dose, concentration, effect or exposure; empty if it is not declared."""
        return unit_of(quantity, self.units)

    def labelled(self, title: str, quantity: str) -> str:
        """A heading with its unit in brackets."""
        return f"{title} ({unit})" if (unit := self.unit(quantity)) else title

    def measured(self, value: float, quantity: str) -> str:
        """A number with its unit."""
        return with_unit(value, self.unit(quantity))

    def corrected(
        self, pk: float = 1.0, pd: float = 1.0, volume: float = 1.0, iiv: Mapping[str, float] | None = None
    ) -> StructuralModel:
        """This model with its clearance times `pk`, its volumes times `volume`, and its effect times `pd`.

        The coefficients of variation in `iiv` replace the model's own, and the others stay.
        """
        factors = {"cl": pk, "v": volume, "v2": volume, **dict.fromkeys(_PD_LEVELS, pd)}
        typical = {name: value * factors.get(name, 1) for name, value in self.typical.items()}
        return replace(self, typical=typical, iiv={**self.iiv, **(iiv or {})})

    def dosing(self, duration: float = 0.0) -> Dosing:
        """How this model reads a table's doses. `duration` is that of an infusion for which the table gives none."""
        return Dosing(self.route, duration, hours(self.units))

    def subjects(self, data: pandas.DataFrame, events: Events) -> Subjects:
        """The subjects of an event table under this model. It raises only because of a column's name."""
        records = events.records
        weight = np.full(records.n_subjects, STANDARD_WEIGHT)
        weighed = np.full(records.n_subjects, self.allometry is None)
        if self.allometry is not None:
            cells = Column(checks.column(data, self.allometry, "the model's allometry")).numbers
            rows = np.flatnonzero((cells >= _LIGHTEST) & (cells <= _HEAVIEST) & (records.subject >= 0))
            who, first = np.unique(records.subject[rows], return_index=True)
            weight[who], weighed[who] = cells[rows[first]], True
        return Subjects(events, self.parameters(records.n_subjects, weight), self.pd, weighed)

    def predict(self, data: Any, roles: Roles | None = None) -> pandas.Series:
        """The typical value on each observation row of a pandas, Polars or Arrow table, under the table's own index."""
        data = checks.frame("data", data)
        roles = resolve(data, roles, required=("id", "time", "amt"))
        events = order_events(data, roles, self.dosing())
        records = events.records
        for fault, rows in records.faults.items():
            if rows.any():
                raise InputError(f"The table has {fault}, first in row {rows.argmax() + 1}. See trials.validate(data).")
        subjects = self.subjects(data, events)
        if (unweighed := np.isin(records.subject, np.flatnonzero(~subjects.weighed))).any():
            raise InputError(
                f"The subject in row {unweighed.argmax() + 1} has no positive weight in {self.allometry!r}, "
                "which the model's allometry needs."
            )
        schedule, places = subjects.schedule(records.is_observation & (records.endpoint == PK))
        if schedule.overloaded.size:
            raise InputError("A subject has dozens of ADDL series that overlap. See trials.validate(data).")
        predicted = np.full(len(data), np.nan)
        predicted[events.rows[places]] = curves.concentration(schedule, subjects.parameters)
        if self.pd != "none":
            effects, places = subjects.effect(records.is_observation & (records.endpoint == PD))
            if np.isnan(effects).any():
                raise InputError(
                    f"A subject's effect rests on more than {MOST_DOSES_FOLLOWED:,} doses, or on dozens of ADDL series "
                    "that overlap. Check ADDL, II and kout."
                )
            predicted[events.rows[places]] = effects
        return pandas.Series(predicted, index=data.index, name="PRED")[records.is_observation]

    def plot(self, design: Design | None = None) -> Figure:
        """The typical curve and the spread between subjects, under a design or after one dose of 100."""
        return VIEWS.figure("model_curve", self, design)

    def explore(self, design: Design) -> Explorer:
        """See what corrections of clearance and volume can and cannot change. ``.value`` is the corrected model."""
        return VIEWS.explorer("explore_model", self, design)

    def _card(self) -> Card:
        rows = [
            (name, _MEANINGS[name], self.measured(value, name), percent(cv) if (cv := self.iiv.get(name)) else "none")
            for name, value in self.typical.items()
        ]
        table = pandas.DataFrame(rows, columns=["Name", "Meaning", "Typical value", "Between subjects (CV)"])
        shape = f"{'One compartment' if self.pk.startswith('1') else 'Two compartments'}, {_ROUTES[self.route]}"
        clearance, half_life = self.typical["cl"], curves.half_life(self.typical)
        facts = {"Effect": _EFFECTS[self.pd]} if self.pd != "none" else {}
        if self.allometry:
            facts["Body size"] = f"values are for 70 kg, and scale with {self.allometry}"
        return Card(
            "Structural model",
            f"{shape}: clearance {self.measured(clearance, 'cl')}, half-life {self.measured(half_life, 'time')}.",
            facts={**facts, "Residual error": percent(self.residual_cv), "Source": self.source},
            figures=[self.plot],
            tables=[Table("Parameters", table)],
        )


def _checked_parameter(name: str, value: Any) -> float:
    # Far beyond any unit system, yet close enough that no formula overflows.
    if name in _PD_LEVELS:
        return checks.number(name, value, above=-1e30, at_most=1e30)
    if name in ("lag", "emax"):
        return checks.number(name, value, at_least=0 if name == "lag" else -1, at_most=1e9)
    checks.number(name, value, above=0)
    return checks.number(name, value, above=1e-30, at_most=1 if name == "f" else 1e30)
