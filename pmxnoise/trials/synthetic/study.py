"""A generated study."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown, Table, counted
from pmxnoise.files.documents import Format
from pmxnoise.files.exporting import export
from pmxnoise.numerics import Floats, spread
from pmxnoise.saving import Location
from pmxnoise.trials.declare.covariates import Distribution
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.layout import Layout
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.events.rows import PK
from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.synthetic.simulation import Cohort
from pmxnoise.trials.synthetic.template import Template

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

_RECORD = Format("pmxnoise synthetic study record", 2)
_SUBJECTS_DRAWN = 24


class Profile(NamedTuple):
    """Some subjects (rows) of one cohort, to draw. `value` is NaN on rows that hold no sample."""

    cohort: int
    template: Template
    time: Floats
    value: Floats

    @classmethod
    def some_of(cls, cohorts: Sequence[Cohort], lloq: float | None) -> list[Profile]:
        """Up to 24 subjects, spread over the cohorts."""
        chosen, profiles = spread(cohorts[-1].subjects.stop, _SUBJECTS_DRAWN), []
        for cohort in cohorts:
            own = chosen[(chosen >= cohort.subjects.start) & (chosen < cohort.subjects.stop)] - cohort.subjects.start
            if own.size:
                value = np.maximum(cohort.value[own], np.where(cohort.template.kind == PK, lloq or 0, -np.inf))
                if (kept := cohort.kept) is not None:
                    value[~kept[own]] = np.nan
                profiles.append(cls(cohort.number, cohort.template, cohort.time[own], value))
        return profiles


@dataclass(frozen=True)
class Origin:
    """A release, and what its synthetic studies need to know of it. `withheld` columns stay out of automatic views."""

    release: Any
    roles: Roles
    withheld: Sequence[str]
    notices: Callable[[], Sequence[Notice]]
    card: Callable[[], Card]
    document: Callable[[], Mapping[str, Any]]


@dataclass(frozen=True, repr=False, eq=False)
class SyntheticStudy(Shown):
    """Simulated subjects, with the release that they come from.

    Attributes
    ----------
    data : DataFrame
        The event table. It is yours to change: the study's view and its export keep to what was generated.
    release : Release or None
        None for a study generated from public inputs alone.
    model, design, roles, layout
        What it was generated from, and how it is written.
    settings : dict
        The size, seed and options that generate it again.
    empty_columns : list
        The study's columns that no declaration fills.
    """

    _frame: pd.DataFrame
    model: StructuralModel
    design: TrialDesign
    roles: Roles
    layout: Layout
    settings: Mapping[str, Any]
    empty_columns: Sequence[Any]
    _covariates: Mapping[str, Distribution]
    _origin: Origin | None
    _profiles: Sequence[Profile]
    _time: Floats | None  # each row's time as a number, if the table shows dates or clocks

    @property
    def release(self) -> Any:
        return self._origin and self._origin.release

    @cached_property
    def data(self) -> pd.DataFrame:
        return self._frame.copy(deep=False)

    def plot(self) -> Figure:
        """The profiles of up to 24 subjects, spread over the cohorts."""
        return VIEWS.figure("profiles", self.model, self.design, self._profiles, self.settings["n_subjects"])

    def compare(self, data: Any, roles: Roles | None = None) -> Any:
        """Score this study against the real one, a pandas, Polars or Arrow table.

        Returns
        -------
        Comparison
            Confidential: the scorecard in ``.data``, each endpoint's curves from ``.plot()``, and single
            subjects from ``.plot_profiles()``.
        """
        if roles is None and self._origin is not None:
            roles = self._origin.roles
        data, plain = checks.frame("data", data), self._frame
        if self._time is not None:  # a date such as 03/01/2000 could not be read back
            numbers = {self.roles.time: self._time, self.roles.date: np.nan}
            plain = plain.assign(**{name: values for name, values in numbers.items() if name})
        studies = (data, data, roles), (self._frame, plain, self.roles)
        return VIEWS.report("scorecard", *studies, self.model, self.design, self._covariates, self._origin is not None)

    def export(self, path: Location, *, overwrite: bool = False) -> None:
        """Write the study as ``.csv`` (with ``.`` for missing, as NONMEM reads it), ``.xlsx`` or ``.parquet``.

        A record of its origin is written beside it, under the same name plus ``.json``. Only an unchanged earlier
        export is replaced, unless `overwrite` is true.
        """
        withheld = self._origin.withheld if self._origin else ()
        record = {
            **self.settings,
            **{name: asdict(getattr(self, name)) for name in ("model", "design", "layout")},
            "roles": self.roles.as_dict(),
            "covariates": [
                {"name": name, **({} if name in withheld else asdict(drawn))}
                for name, drawn in self._covariates.items()
            ],
            "release": self._origin and self._origin.document(),
        }
        export(self._frame, path, _RECORD, record, missing=".", overwrite=overwrite)

    def _card(self) -> Card:
        size = f"{counted(self.settings['n_subjects'], 'simulated subject')} in {counted(len(self._frame), 'row')}"
        origin, notices = self._origin, self._empty_notices()
        if origin is None:
            lead = f"{size}, from public inputs alone. No data was read and nothing was spent."
            preview = Table("Data", self._frame, 6, verbatim=True)
            return Card("Synthetic study", lead, notices=notices, figures=[self.plot], tables=[preview])
        return Card(
            "Synthetic study",
            f"{size}, from a release. Generating them spent nothing more.",
            notices=[*origin.notices(), *notices],
            figures=[self.plot],
            tables=[Table("Data", self._frame.drop(columns=self._hidden(origin)), 6, noisy=True, verbatim=True)],
            folded=[origin.card()],
        )

    def _hidden(self, origin: Origin) -> list[str]:
        """Bootstrap covariates repeat real values, so they stay out of an automatic view, with all that shows them."""
        hidden = [*origin.withheld, *self.layout.derived] if origin.withheld else []
        if self.design.dose_per in hidden:
            hidden += filter(None, (self.roles.amt or self.roles.dv, self.roles.rate, self.roles.assigned_dose))
        return hidden

    def _empty_notices(self) -> list[Notice]:
        if not self.empty_columns:
            return []
        first = self.empty_columns[0]
        text = (
            f"Empty, because nothing declares {'them' if len(self.empty_columns) > 1 else 'it'}: "
            f"{checks.listing(self.empty_columns)}. Fill what differs between subjects with "
            f"covariates={{{first!r}: Covariate(...)}}{', when you calibrate' * bool(self._origin)}. Fill what the "
            "protocol fixes, at no cost, with layout=Layout(constants=..., by_cohort=..., derived=...)."
        )
        return [Notice(text, "info")]
