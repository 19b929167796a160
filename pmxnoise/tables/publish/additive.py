"""Tables with noise per unit: what to hand out, and how to check it first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Shown, card_of, counted
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.saving import Location, as_path
from pmxnoise.tables.cells.declaration import Declaration
from pmxnoise.tables.cells.dimensions import UNNAMED, Dimensions
from pmxnoise.tables.cells.layout import TABLE_COLUMN, Layout
from pmxnoise.tables.noise.infusion import Infusion
from pmxnoise.tables.noise.rounding import DIGITS
from pmxnoise.tables.policy.params import Params
from pmxnoise.tables.publish import assessment, attacks
from pmxnoise.tables.publish.assessment import Assessment
from pmxnoise.tables.publish.exporting import PRINTED_SECRETS, Exported, Publication, printed_secret_faults
from pmxnoise.tables.publish.pivot import Pivot, axes
from pmxnoise.tables.publish.report import Report
from pmxnoise.tables.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.explorer import Explorer
    from pmxnoise.display.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class AdditiveTable(Shown):
    """The result of `Cells.perturb`: margins add up, linked tables agree, and the real cells are certified.

    ``table[name]`` is one of several linked tables. Without a name they are stacked, under a column ``table``.

    Attributes
    ----------
    confidential : DataFrame
        The rows of `publish`, with the true total, ``x1``, ``x2``, ``n_units``, ``rho`` and ``rho2``.
        Never hand it out.
    params, settings
        What reproduces it.
    fingerprint : str
        The secret's.
    """

    _declared: Declaration
    _layout: Layout
    _infusions: Mapping[str, Infusion]
    _names: tuple[str, ...]
    params: Params
    fingerprint: str
    n_withheld = 0

    def __getitem__(self, name: str) -> AdditiveTable:
        return replace(self, _names=(self._layout.checked_name(name),))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    @property
    def tables(self) -> dict[str, Dimensions]:
        """Each table's dimensions, by name."""
        return {name: [[*nested] for nested in self._declared.tables[name]] for name in self._names}

    @property
    def values(self) -> list[str]:
        """The variables."""
        return list(self._infusions)

    @property
    def settings(self) -> dict[str, Any]:
        declared, by = self._declared, replace(self, _names=tuple(self._declared.tables)).tables
        settings = {"by": by.get(UNNAMED, by), "value": self.values, "unit": declared.unit, "weight": declared.weight}
        return settings | {"indicator": list(declared.indicators.values()), "secret_fingerprint": self.fingerprint}

    @property
    def faults(self) -> list[str]:
        """A sentence for each ceiling that no amount of noise is sure to meet in some cell."""
        return [
            f"{counted(int(over.sum()), 'cell')} of {value} cannot be certified under the ceiling of scenario "
            f"{scenario}, because the noise never exceeds 90% of a contribution. Raise that ceiling, or lower its beta."
            for value, infusion in self._infusions.items()
            for scenario, over in infusion.over.items()
            if over.any()
        ]

    @property
    def objections(self) -> list[Notice]:
        """Why the table is not fit to publish, if it is not."""
        printed = printed_secret_faults(self.fingerprint, self._exported) if self.fingerprint in PRINTED_SECRETS else []
        return [*self.params.overshoot_notices(), *(Notice(text, "danger") for text in (*self.faults, *printed))]

    @cached_property
    def confidential(self) -> pd.DataFrame:
        cells, labels = self._rows
        columns = dict(labels.items())
        for value, infusion in self._infusions.items():
            variable = infusion.variable
            results = {"x1": variable.x1, "x2": variable.x2, "n_units": variable.count_units()[0]}
            results |= {"rho": variable.share(variable.x1), "rho2": variable.share(variable.x2)}
            results = {value: variable.total, **self._declared.named(value, results)}
            results[f"{value}_pert"] = infusion.published(None)
            columns |= {name: column[cells] for name, column in results.items()}
        return pd.DataFrame(columns, copy=False)

    def publish(self, keep: Any = None, digits: int | None = DIGITS) -> pd.DataFrame:
        """A frame that is safe to hand out: the labels, ``<value>_pert`` for each variable, and ``status``.

        The finest cells are rounded to `digits` significant digits (None keeps what a spreadsheet can add exactly), and
        the margins are their sums. Whole numbers stay whole, unless a cell is under 10 or you ask for more digits.
        The labels are always kept, and `keep` can name nothing else.
        """
        cells, labels = self._rows
        if others := [name for name in checks.as_list(keep) if name not in list(labels)]:
            raise InputError(f"The column {others[0]!r} is confidential or unknown. Only the dimensions are published.")
        columns = {f"{value}_pert": self._rounded(value, digits)[cells] for value in self._infusions}
        return labels.assign(**columns, status=pd.array(["published"], dtype="str").repeat(len(cells)))

    def export(
        self,
        path: Location,
        keep: Any = None,
        digits: int | None = DIGITS,
        *,
        overwrite: bool = False,
        force: bool = False,
    ) -> None:
        """Write `publish` as ``.csv``, ``.xlsx`` or ``.parquet``, with its record in that name plus ``.json``.

        A workbook has a sheet for each table.

        Parameters
        ----------
        overwrite : bool
            Replace a file that is not an earlier export.
        force : bool
            Export although a ceiling is exceeded, the secret is one that this package prints, or a record in the folder
            shows the same variable under another secret, or the same data under other parameters or dimensions.
        """
        named = UNNAMED not in self._names
        tables: Any = self.publish(keep, digits)
        if named and as_path(path).suffix.lower() == ".xlsx":
            tables = {name: self[name].publish(digits=digits) for name in self._names}
        details = {"digits": digits, "tables": list(self._names) if named else None}
        publication = Publication("per unit", self.params, self.settings, self._exported, self.faults)
        publication.export(tables, path, details, overwrite, force)

    def pivot(self, rows: Any = None, columns: Any = None, value: str | None = None) -> Pivot:
        """The published values as people read them, with margins, and a mark on cells that may be far off.

        `rows` and `columns` each name dimensions' columns; a nested one brings those above it, and the other dimensions
        are summed over. By default they are the coarsest columns of the first two dimensions, for the first variable.
        """
        value = self._checked_value(value)
        return Pivot(self._infusions[value], value, *axes(list(self.tables.values()), rows, columns))

    def explore(self) -> Explorer:
        """Pick the table, the variable and the level of detail. ``.value`` is the pivot."""
        return VIEWS.explorer("explore_table", self)

    def report(self) -> Report:
        """A page for a review board, on all the linked tables. It holds no confidential value."""
        return Report(self._declared, self._infusions, self.params, self.fingerprint, self.objections)

    def assess_utility(self, by: Any = None, thresholds: Any = (5, 10, 20), value: str | None = None) -> Assessment:
        """The loss that the cells underwent, in percent, beside what theory expects. It is confidential.

        A loss is relative to the sum of the absolute contributions, which is the total unless signs are mixed. Several
        variables each get their rows, unless `value` picks one.
        """
        stacked = self._stacked(value, by)
        return assessment.utility(stacked.deviations(), stacked.groups(self._groups(by)), thresholds, stacked.few_draws)

    def assess_risk(
        self, scenario: str = "I", beta: float | None = None, by: Any = None, value: str | None = None
    ) -> Assessment:
        """How often an attack would have succeeded, beside its closed form and the ceiling. It is confidential.

        ``"I"`` and ``"II"`` read the cell as it is published. ``"linked"`` is the best attack of scenario I's outsider
        on all that is or will be published. Every figure in ``.data`` is a share.
        """
        beta, tau = assessment.rule(self.params, checks.choice("scenario", scenario, assessment.SCENARIOS), beta)
        return self._stacked(value, by).risk(scenario, beta, tau, self._groups(by))

    def plot_impact(
        self,
        level: float = 0.95,
        colour_by: str | None = None,
        alpha: float = 0.35,
        n_grid: int = 200,
        value: str | None = None,
    ) -> Figure:
        """Each cell's deviation against its dominance, over the envelope of noise per cell. It is confidential."""
        deviations = self._stacked(self._checked_value(value), colour_by).deviations()
        colours = None if colour_by is None else self._groups(colour_by, "colour_by")[0]
        return VIEWS.figure("impact", deviations, self.params, "with noise per cell", level, colours, alpha, n_grid)

    @cached_property
    def _present(self) -> Mask:
        reported = np.any([infusion.variable.reported for infusion in self._infusions.values()], axis=0)
        return np.asarray(reported & self._layout.within(self._names))

    @cached_property
    def _rows(self) -> tuple[Ints, pd.DataFrame]:
        return self._layout.rows(self._names, self._present)

    @cached_property
    def _exported(self) -> list[Exported]:
        return [
            Exported(str(value), self._declared.indicators[value], *infusion.fingerprints())
            for value, infusion in self._infusions.items()
        ]

    def _rounded(self, value: str, digits: int | None) -> Floats:
        infusion = self._infusions[value]
        digits = None if digits is None else checks.whole("digits", digits, at_least=1, at_most=17)
        if digits is not None and digits < DIGITS and (over := infusion.over_when_rounded(digits)).any():
            raise InputError(
                f"Rounding to {counted(digits, 'digit')} can undo the noise, and could take "
                f"{counted(int(over.sum()), 'cell')} of {value} over a ceiling. Keep more digits."
            )
        return infusion.published(digits)

    def _checked_value(self, value: str | None) -> str:
        if value is not None and value not in self.values:
            raise InputError(f"value must be one of {checks.listing(self.values)}.")
        return self.values[0] if value is None else value

    def _stacked(self, value: str | None, by: Any) -> attacks.Stacked:
        values = self.values if value is None else [self._checked_value(value)]
        by_table = len(self._names) > 1 and TABLE_COLUMN in checks.as_list(by)
        return attacks.Stacked({name: self._infusions[name] for name in values}, *self._rows, by_table)

    def _groups(self, by: Any, purpose: str = "by") -> list[pd.Series]:
        labels = self._rows[1]
        # Counting the units of a large table takes seconds, and grouping by labels does not need it.
        by_labels = "confidential" not in vars(self) and all(name in list(labels) for name in checks.as_list(by))
        return assessment.groups(labels if by_labels else self.confidential, labels.index, by, purpose)

    def _card(self) -> Card:
        count, objections = counted(int(self._present.sum()), "cell"), self.objections
        facts = self._declared.facts(self._names)
        facts |= {"Noise": self.params.noise_text(), "Secret": f"fingerprint {self.fingerprint}"}
        title = f"{self._declared.title(self._names)}, with noise"
        if objections:
            return Card(title, f"{count}, not fit to publish. No value is shown.", facts, objections)
        pivot = card_of(self.pivot())
        return Card(
            title,
            f"{count}, ready to publish: margins add up, and no cell is over a ceiling.",
            tables=pivot.tables,
            folded=[Card("Settings", facts=facts, tables=[self.params.risk_table()])],
            footnote=f"{pivot.footnote} explore() shows the other levels, and publish() gives the frame to hand out.",
        )
