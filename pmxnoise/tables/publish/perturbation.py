"""Apply the noise to a table, and hand out only what is safe."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import as_numbers, numeric_column
from pmxnoise.display import Card, Notice, Shown, counted
from pmxnoise.errors import InputError, warn
from pmxnoise.files.documents import Format
from pmxnoise.files.writing import export, record_path
from pmxnoise.numerics import Floats
from pmxnoise.saving import Location
from pmxnoise.tables.cells.dimensions import Layout
from pmxnoise.tables.noise.keys import draws
from pmxnoise.tables.noise.secret import checked_secret
from pmxnoise.tables.policy.params import Params
from pmxnoise.tables.publish import assessment
from pmxnoise.tables.publish.assessment import Assessment, Outcome
from pmxnoise.tables.publish.linked import linked_risk
from pmxnoise.tables.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

_RECORD = Format("pmxnoise table record", 1)
_DERIVED = ("rho", "rho2", "ck_nu", "ck_eps")
_USUALLY_CONFIDENTIAL = ("x1", "x2", "n_units", "ck", "nu", "eps")


@dataclass(frozen=True)
class Settings:
    """With the params, all that is needed to perturb the same table in the same way."""

    total: str
    x1: str
    x2: str | None
    ck_var: str
    indicator: str
    operation: str
    reduce_key: bool
    key_digits: int
    secret_fingerprint: str | None


@dataclass(frozen=True, repr=False, eq=False)
class PerturbedTable(Shown):
    """A table with its noise.

    Attributes
    ----------
    confidential : DataFrame
        The input with ``rho``, ``rho2``, ``ck_nu``, ``ck_eps`` and ``<total>_pert``. A cell that the noise cannot
        protect is unchanged there, and flagged by a missing ``rho``. Never hand this frame out.
    params, settings
        What reproduces it.
    """

    _frame: pd.DataFrame
    _outcome: Outcome
    params: Params
    settings: Settings
    n_withheld: int
    _layout: Layout | None = None

    @cached_property
    def confidential(self) -> pd.DataFrame:
        return self._frame.copy(deep=False)

    def publish(self, keep: Any = None, digits: int | None = 4) -> pd.DataFrame:
        """A frame that is safe to hand out: the `keep` columns, ``<total>_pert`` and ``status``.

        Values are floored at zero and rounded to `digits` significant digits (None keeps all). A table from
        `tabulate` keeps its dimensions by itself.
        """
        names = [*(self._layout.columns if self._layout else ()), *checks.as_list(keep)]
        frame = pd.DataFrame({name: self._safe_column(name).array for name in names}, index=range(len(self._frame)))
        values = np.maximum(self._outcome.noisy, 0)
        if digits is not None:
            values = _rounded(values, checks.whole("digits", digits, at_least=1, at_most=17))
        frame[f"{self.settings.total}_pert"] = values
        frame["status"] = pd.array(["published", "withheld"], dtype="str").take(np.isnan(values).astype(int))
        return frame

    def export(self, path: Location, keep: Any = None, digits: int | None = 4) -> None:
        """Write `publish` as ``.csv``, ``.xlsx`` or ``.parquet``, with its settings in that name plus ``.json``."""
        frame = self.publish(keep, digits)
        record = {**self.params.document(), "settings": asdict(self.settings), "digits": digits}
        if _other_draws(record_path(path), record):
            warn(
                f"{path} was exported before with the same {'secret' if self.settings.secret_fingerprint else 'keys'} "
                "and other settings. If both versions get out, they can be combined to remove noise."
            )
        export(frame, path, _RECORD.dumps(record))

    def assess_utility(self, by: Any = None, thresholds: Any = (5, 10, 20)) -> Assessment:
        """The loss that the cells underwent, in percent, beside what theory expects. It is confidential."""
        return assessment.utility(self._outcome, self.params, self._groups(by), thresholds)

    def assess_risk(self, scenario: str = "I", beta: float | None = None, by: Any = None) -> Assessment:
        """How often an attack would have succeeded, beside the closed form. It is confidential.

        The scenario is ``"I"``, ``"II"`` (which needs `x2`) or, for a table from `tabulate`, ``"linked"``: a margin
        minus the cell's siblings.
        """
        checks.choice("scenario", scenario, ("I", "II", "linked"))
        usual = self.params.beta_prule if scenario == "II" else self.params.beta_dominance
        beta = usual if beta is None else checks.number("beta", beta, above=0, below=1)
        if scenario == "II" and self.settings.x2 is None:
            raise InputError("Scenario II needs the second largest contribution: give x2 to perturb().")
        if scenario != "linked":
            return assessment.direct_risk(self._outcome, self.params, self._groups(by), scenario, beta)
        if self._layout is None:
            raise InputError("The linked risk needs to know the margins, so it needs a table from tabulate().")
        return linked_risk(self._frame, self._outcome, self._layout, self.params, self._groups(by), beta)

    def plot_impact(
        self, level: float = 0.95, colour_by: str | None = None, alpha: float = 0.35, n_grid: int = 200
    ) -> Figure:
        """Each cell's deviation against its dominance, inside the envelope that was promised. It is confidential."""
        colours = None if colour_by is None else checks.column(self.confidential, colour_by, "colour_by")
        return VIEWS.figure("impact", self._outcome, self.params, level, colours, alpha, n_grid)

    def _groups(self, by: Any) -> list[pd.Series]:
        """Columns may have been added to `confidential`, such as a band of dominance."""
        if by is not None and not self.confidential.index.equals(self._frame.index):
            raise InputError("The rows of .confidential were changed, so they no longer match the table.")
        return [checks.column(self.confidential, name, "by") for name in checks.as_list(by)]

    def _safe_column(self, name: str) -> pd.Series:
        settings = self.settings
        cells = checks.column(self._frame, name, "keep")
        if name in ("status", f"{settings.total}_pert"):
            raise InputError(f"publish() writes its own column {name!r}. Leave it out of keep, or rename yours.")
        if self._layout is not None and name in self._layout.columns:
            return cells
        hidden = [n for n in (settings.total, settings.x1, settings.x2, settings.ck_var, *_DERIVED) if n in self._frame]
        is_copy = (
            cells.dtype.kind in "iuf"
            and len(cells)
            and any(
                np.array_equal(as_numbers(cells), as_numbers(self._frame[other]), equal_nan=True) for other in hidden
            )
        )
        if name in (*hidden, *_USUALLY_CONFIDENTIAL) or is_copy:
            raise InputError(
                f"The column {name!r} is confidential, or a copy of one that is, so it cannot be published."
            )
        return cells

    def _card(self) -> Card:
        settings, params = self.settings, self.params
        facts = {
            "Noise": params.noise_text(),
            "Promised loss": params.loss_text(),
            "Hash": f"indicator {settings.indicator}, operation {settings.operation}, {settings.key_digits} key digits"
            + ", keys reduced" * settings.reduce_key,
            "Secret": f"fingerprint {settings.secret_fingerprint}" if settings.secret_fingerprint else "none",
        }
        notices = params.overshoot_notices()
        if self._layout is not None:
            notices.append(Notice('The promised risk is per cell. See assess_risk("linked") for margins.', "info"))
        return Card(
            f"Perturbed table of {settings.total}",
            f"{counted(len(self._frame) - self.n_withheld, 'cell')} published and {self.n_withheld:,} withheld.",
            facts,
            notices,
            tables=[params.risk_table()],
            footnote="No cell's value is shown here. publish() gives the frame to hand out.",
        )


def perturb(
    data: pd.DataFrame,
    total: str,
    x1: str,
    ck_var: str,
    params: Params,
    indicator: str | None = None,
    operation: str = "sum",
    x2: str | None = None,
    reduce_key: bool = False,
    key_digits: int = 9,
    *,
    secret: str | None = None,
) -> PerturbedTable:
    """Turn each total Y into Y (1 + rho^n nu + eps), with draws that its cell key fixes.

    A cell is withheld unless its largest contribution is positive and no larger than its total.

    Parameters
    ----------
    data : DataFrame
        One row per cell.
    total, x1, ck_var : str
        The columns of the total, its largest contribution and the cell key.
    params : Params
        Committed params.
    indicator, operation, key_digits, secret
        As for `draws`. The indicator defaults to the name of the total.
    x2 : str, optional
        The column of the second largest contribution, for assessing scenario II.
    reduce_key : bool
        Keep only the fractional part of the keys.

    Examples
    --------
    >>> params = Params().commit_diff().commit_dominance(sigma_nu=0.4, n=4)
    >>> cells = pd.DataFrame({"region": ["N", "S"], "turnover": [1000, 500], "x1": [850, 120], "ck": [0.12, 0.87]})
    >>> perturb(cells, "turnover", "x1", "ck", params).publish(keep=["region"])
      region  turnover_pert     status
    0      N          ...  published
    1      S          ...  published
    """
    checks.instance("data", data, pd.DataFrame)
    n = checks.instance("params", params, Params).noise[2]
    totals, largest = numeric_column(data, total, "total"), numeric_column(data, x1, "x1")
    second = None if x2 is None else numeric_column(data, x2, "x2")
    keys = numeric_column(data, ck_var, "ck_var")
    added = [*(name for name in _DERIVED if name != "rho2" or x2 is not None), f"{total}_pert"]
    if taken := [name for name in added if name in data.columns]:
        raise InputError(f"The table already has {checks.listing(taken)}, which would be overwritten. Rename it.")
    indicator = str(total) if indicator is None else indicator
    drawn = draws(_reduced(keys) if reduce_key else keys, params, indicator, operation, key_digits, secret=secret)

    # The tolerance is for a lone contribution that was summed in another order than its total.
    protectable = (largest > 0) & (largest <= totals * (1 + 1e-12)) & np.isfinite(totals)
    divisor = np.where(protectable, totals, np.nan)
    rho = np.minimum(largest / divisor, 1)
    noisy = totals * (1 + rho**n * drawn["nu"].to_numpy() + drawn["eps"].to_numpy())
    rho2 = None if second is None else second / divisor
    results = [rho, *([] if rho2 is None else [rho2]), drawn["ck_nu"].array, drawn["ck_eps"].array]
    frame = data.assign(**dict(zip(added, [*results, np.where(protectable, noisy, totals)], strict=True)))
    if withheld := int((~protectable).sum()):
        warn(
            f"publish() will withhold {counted(withheld, 'cell')}: this noise protects only a positive total whose "
            "largest contribution is positive and no larger than it."
        )
    fingerprint = None if secret is None else checked_secret(secret).fingerprint
    settings = Settings(total, x1, x2, ck_var, indicator, operation, bool(reduce_key), int(key_digits), fingerprint)
    outcome = Outcome(totals, rho, rho2, noisy, drawn["ck_nu"].to_numpy())
    return PerturbedTable(frame, outcome, params, settings, withheld)


def _reduced(keys: Floats) -> Floats:
    fractions = np.where(np.isfinite(keys), keys, np.nan) % 1
    if len(keys) and not fractions.any():
        raise InputError(
            "Every key is a whole number, so reduce_key would turn them all into 0 and give every cell the same noise. "
            "Divide the keys by their modulus first."
        )
    return fractions


def _rounded(values: Floats, significant: int) -> Floats:
    places = significant - 1 - np.floor(np.log10(np.where(values > 0, values, 1)))
    # Only powers of ten from 1 upwards are exact, so scale up and down separately.
    up, down = 10 ** np.clip(places, 0, 300), 10 ** np.maximum(-places, 0)
    return np.asarray(np.round(values * up / down) * down / up)


def _other_draws(earlier_record: Any, record: dict[str, Any]) -> bool:
    """Whether an earlier export had the same secret and other settings."""

    def recipe(document: dict[str, Any]) -> tuple[Any, ...]:
        noise = [f"{document['params'][name]:.5e}" for name in ("sigma_nu", "sigma_eps", "n")]
        hashed = [document["settings"][name] for name in ("indicator", "operation", "key_digits")]
        return document["settings"]["secret_fingerprint"], noise, hashed

    try:
        before, now = recipe(json.loads(earlier_record.read_bytes())), recipe(record)
    except (OSError, ValueError, KeyError, TypeError):
        return False
    return bool(before[0] == now[0] and before != now)
