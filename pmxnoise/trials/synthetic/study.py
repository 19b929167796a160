"""A generated study."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise.display import Card, Notice, Shown, Table, counted
from pmxnoise.files.documents import Format
from pmxnoise.files.writing import export
from pmxnoise.numerics import spread
from pmxnoise.saving import Location
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.steward.comparison import Comparison, compare

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

_RECORD = Format("pmxnoise synthetic study record", 1)
_SUBJECTS_DRAWN = 24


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
    model, design, roles
        What it was generated from, and its columns.
    settings : dict
        The size, seed and options that generate it again.
    """

    _frame: pd.DataFrame
    model: StructuralModel
    design: TrialDesign
    roles: Roles
    _origin: Origin | None
    settings: Mapping[str, Any]

    @property
    def release(self) -> Any:
        return self._origin and self._origin.release

    @cached_property
    def data(self) -> pd.DataFrame:
        return self._frame.copy(deep=False)

    def plot(self) -> Figure:
        """The profiles of up to 24 subjects, spread over the cohorts."""
        ids = spread(self.settings["n_subjects"], _SUBJECTS_DRAWN) + 1
        bounds = np.searchsorted(self._frame[self.roles.id].to_numpy(), [ids, ids + 1])
        return VIEWS.figure("profiles", self, self._frame.take(np.concatenate([np.arange(*pair) for pair in bounds.T])))

    def compare(self, data: pd.DataFrame, roles: Roles | None = None) -> Comparison:
        """Set the real study beside this one. The result is confidential."""
        if roles is None and self._origin is not None:
            roles = self._origin.roles
        return compare(data, roles, self._frame, self.roles, self.model, self.design)

    def export(self, path: Location) -> None:
        """Write the study as ``.csv`` (with ``.`` for missing, as NONMEM reads it), ``.xlsx`` or ``.parquet``.

        A record of its origin is written beside it, under the same name plus ``.json``.
        """
        origin = {"model": asdict(self.model), "design": asdict(self.design)}
        release = self._origin and self._origin.document()
        export(self._frame, path, _RECORD.dumps({**self.settings, **origin, "release": release}), missing=".")

    def _card(self) -> Card:
        size = f"{counted(self.settings['n_subjects'], 'simulated subject')} in {counted(len(self._frame), 'row')}"
        if self._origin is None:
            lead = f"{size}, from public inputs alone. No data was read and nothing was spent."
            return Card("Synthetic study", lead, figures=[self.plot], tables=[Table("Data", self._frame, 6)])
        # Bootstrap covariates repeat real levels, so they stay out of an automatic view.
        shown = self._frame.drop(columns=list(self._origin.withheld))
        return Card(
            "Synthetic study",
            f"{size}, from a release. Generating them spent nothing more.",
            notices=self._origin.notices(),
            figures=[self.plot],
            tables=[Table("Data", shown, 6, noisy=True)],
            folded=[self._origin.card()],
        )
