"""A real study beside a synthetic one. Everything here is confidential."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pmxnoise.display import Card, Shown, Table, digits
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, spread
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.events.roles import Roles, resolve
from pmxnoise.trials.events.rows import PD, Dosing
from pmxnoise.trials.events.timeline import Events, order_events
from pmxnoise.trials.private.corrections import Exposure
from pmxnoise.trials.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

_MOST_BINS = 30
_EXPOSURE = "Exposure over the sampled times (median)"


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Shown):
    """A confidential view of how alike two studies are.

    Attributes
    ----------
    data : DataFrame
        Exposure and design, with a column for the source and one for the synthetic study.
    bands : DataFrame
        The 5th, 50th and 95th percentiles over time.
    """

    data: pd.DataFrame
    bands: pd.DataFrame

    def plot(self) -> Figure:
        """The two studies' percentile bands, side by side."""
        return VIEWS.figure("comparison", self.bands)

    def _card(self) -> Card:
        source, synthetic = self.data.set_index("measure").loc[_EXPOSURE]
        lead = f"Median exposure is {digits(synthetic)} in the synthetic study and {digits(source)} in the source."
        tables = [Table("Exposure and design", self.data)]
        return Card("Source and synthetic", lead, figures=[self.plot], tables=tables, confidential=True)


def compare(
    source: pd.DataFrame,
    source_roles: Roles | None,
    synthetic: pd.DataFrame,
    synthetic_roles: Roles,
    model: StructuralModel,
    design: TrialDesign,
) -> Comparison:
    """Summarise both studies in the same way."""
    studies = {
        "source": (source, resolve(source, source_roles, required=("id", "time", "dv", "amt"))),
        "synthetic": (synthetic, synthetic_roles),
    }
    visits = design.visits
    after_dose = visits.time - design.times[np.maximum(visits.preceding_dose, 0)]
    measures, bands = {}, []
    for study, (data, roles) in studies.items():
        events = order_events(data, roles, Dosing(model.route, design.duration))
        exposure, records = Exposure.of(events), events.records
        effects = events.rows[(records.is_measured & (records.endpoint == PD))[events.rows]]
        if not len(exposure.values) and not len(effects):
            raise InputError(f"The {study} study has no usable observation. See trials.validate(data).")
        measures[study] = _measures(events, exposure)
        concentration = _band(exposure.schedule.since_dose, exposure.values, after_dose)
        effect = _band(records.time[effects], records.value[effects], visits.time)
        bands += [
            concentration.assign(study=study, endpoint="Concentration"),
            effect.assign(study=study, endpoint="Effect"),
        ]
    return Comparison(pd.DataFrame(measures).rename_axis("measure").reset_index(), pd.concat(bands, ignore_index=True))


def _measures(events: Events, exposure: Exposure) -> dict[str, float]:
    records = events.records
    doses = events.rows[records.is_dose[events.rows]]
    given = np.nan_to_num(records.repeats[doses]) + 1
    peaks = pd.Series(exposure.values).groupby(exposure.schedule.samples.subject).max()
    areas = pd.Series(exposure.observed())
    return {
        "Subjects": records.n_subjects,
        "Doses per subject (median)": pd.Series(given).groupby(records.subject[doses]).sum().median(),
        "Dose (median)": pd.Series(records.amount[doses]).median(),
        "Concentrations per subject (median)": pd.Series(exposure.n_samples).median(),
        "Peak concentration (median)": peaks[peaks > 0].median(),
        _EXPOSURE: areas[areas > 0].median(),
    }


def _band(time: Floats, values: Floats, planned: Floats) -> pd.DataFrame:
    """Percentiles of the samples nearest each planned time, drawn at their own median time."""
    planned = np.unique(planned)
    planned = planned[spread(len(planned), _MOST_BINS)]
    frame = pd.DataFrame({"time": time, "value": values})[time < 1e15]
    groups = frame.groupby(np.searchsorted((planned[1:] + planned[:-1]) / 2, frame["time"]))
    percentiles = {name: groups["value"].quantile(q) for name, q in (("low", 0.05), ("median", 0.5), ("high", 0.95))}
    return pd.DataFrame({"time": groups["time"].median(), **percentiles})
