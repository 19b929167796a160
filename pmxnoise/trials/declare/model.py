"""The public structural model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas

from pmxnoise import checks
from pmxnoise.display import Card, Shown, Table, digits, percent
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats
from pmxnoise.trials.declare.priors import checked_source
from pmxnoise.trials.events.roles import Roles, resolve
from pmxnoise.trials.events.rows import PD, PK, Dosing
from pmxnoise.trials.events.timeline import Events, order_events
from pmxnoise.trials.kinetics import curves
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
}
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
    "baseline": "effect at time zero",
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
        ``cl`` and ``v``; ``ka`` with a depot; ``q`` and ``v2`` with two compartments; optionally ``f``; and the
        parameters of `pd`.
    source : str
        Where the values come from.
    pd : str
        ``"none"``, ``"constant"`` (``baseline``), ``"linear"`` (also ``slope``) or ``"exponential"``
        (``baseline``, ``plateau``, ``rate``).
    iiv : dict
        Coefficients of variation between subjects, by parameter.
    residual_cv : float
        The coefficient of variation of each observation.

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

    def __post_init__(self) -> None:
        checks.choice("pk", self.pk, _PK_MODELS)
        names = ["cl", "v"]
        names += ["ka"] if self.route in ("oral", "mixed") else []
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
        if missing := [name for name in names if name not in typical]:
            raise InputError(f"typical lacks {checks.listing(missing)}, which this model needs.")
        iiv = {**_DEFAULT_IIV, **self.iiv} if self.iiv else _NO_IIV
        checks.settle(
            self,
            typical={name: _checked_parameter(name, typical[name]) for name in names},
            iiv={name: checks.number(f"The iiv of {name}", cv, at_least=0, at_most=10) for name, cv in iiv.items()},
            residual_cv=checks.number("residual_cv", self.residual_cv, at_least=0, at_most=10),
            source=checked_source(self.source),
        )

    @classmethod
    def from_saved(cls, fields: Mapping[str, Any]) -> StructuralModel:
        """A model as a file holds it. There, a parameter that `iiv` leaves out does not vary."""
        saved: dict[str, Any] = {**fields, "iiv": {**_NO_IIV, **fields["iiv"]}}
        return cls(**saved)

    @property
    def route(self) -> str:
        """``"iv"``, ``"oral"``, ``"infusion"`` or ``"mixed"``."""
        return self.pk.partition("_")[2]

    def parameters(self, shape: Any) -> dict[str, Floats]:
        """The typical values as arrays, for the kinetics."""
        values = {**self.typical, "f_central": 1.0} if self.route == "mixed" else self.typical
        return {name: np.full(shape, value) for name, value in values.items()}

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
        return Dosing(self.route, duration)

    def subjects(self, data: pandas.DataFrame, events: Events) -> Subjects:
        """The subjects of an event table under this model. It raises only because of a column's name."""
        count = events.records.n_subjects
        return Subjects(events, self.parameters(count), self.pd, np.ones(count, bool))

    def predict(self, data: pandas.DataFrame, roles: Roles | None = None) -> pandas.Series:
        """The typical value on each observation row of an event table, under the table's own index."""
        roles = resolve(data, roles, required=("id", "time", "amt"))
        events = order_events(data, roles, self.dosing())
        records = events.records
        for fault, rows in records.faults.items():
            if rows.any():
                raise InputError(f"The table has {fault}, first in row {rows.argmax() + 1}. See trials.validate(data).")
        subjects = self.subjects(data, events)
        schedule, places = subjects.schedule(records.is_observation & (records.endpoint == PK))
        if schedule.overloaded.size:
            raise InputError("A subject has hundreds of ADDL series that overlap. See trials.validate(data).")
        predicted = np.full(len(data), np.nan)
        predicted[events.rows[places]] = curves.concentration(schedule, subjects.parameters)
        if self.pd != "none":
            effects, places = subjects.effect(records.is_observation & (records.endpoint == PD))
            predicted[events.rows[places]] = effects
        return pandas.Series(predicted, index=data.index, name="PRED")[records.is_observation]

    def plot(self, design: Any = None) -> Figure:
        """The typical curve and the spread between subjects, under a design or after one dose of 100."""
        return VIEWS.figure("model_curve", self, design)

    def explore(self, design: Any) -> Explorer:
        """See what a clearance correction can and cannot change. ``.value`` is the corrected model."""
        return VIEWS.explorer("explore_model", self, design)

    def _card(self) -> Card:
        rows = [
            (name, _MEANINGS[name], value, percent(self.iiv[name]) if self.iiv.get(name) else "none")
            for name, value in self.typical.items()
        ]
        shape = f"{'One compartment' if self.pk.startswith('1') else 'Two compartments'}, {_ROUTES[self.route]}"
        return Card(
            "Structural model",
            f"{shape}: clearance {digits(self.typical['cl'])}, half-life {digits(curves.half_life(self.typical))}.",
            facts={"Effect": self.pd, "Residual error": percent(self.residual_cv), "Source": self.source},
            figures=[self.plot],
            tables=[Table("Parameters", pandas.DataFrame(rows, columns=["name", "meaning", "typical", "variability"]))],
        )


def _checked_parameter(name: str, value: Any) -> float:
    if name not in _PD_LEVELS:
        checks.number(name, value, above=0)
    # Far beyond any unit system, yet close enough that no formula overflows.
    return checks.number(name, value, above=-1e30 if name in _PD_LEVELS else 1e-30, at_most=1 if name == "f" else 1e30)
