"""Noise per cell, as dominoise adds it to a finished table."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.columns import as_numbers, numeric_column
from pmxnoise.display import Card, Shown, counted
from pmxnoise.errors import InputError, warn
from pmxnoise.numerics import Floats, Ints
from pmxnoise.saving import Location
from pmxnoise.tables.noise.keys import draws
from pmxnoise.tables.noise.secret import COMPARED_BITS, Secret, checked_secret, leading_bits
from pmxnoise.tables.policy.loss import loss_expectation
from pmxnoise.tables.policy.params import Params
from pmxnoise.tables.policy.risk import risk_prule
from pmxnoise.tables.publish import assessment
from pmxnoise.tables.publish.assessment import Assessment, Deviations
from pmxnoise.tables.publish.copies import is_copy
from pmxnoise.tables.publish.exporting import Exported, Publication
from pmxnoise.tables.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

_DERIVED = ("rho", "rho2", "ck_nu", "ck_eps")
_USUALLY_CONFIDENTIAL = ("x1", "x2", "n_units", "ck", "nu", "eps")
_PROBE_CELLS = 10_000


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
    """The result of `perturb`: a finished table with its noise.

    Attributes
    ----------
    confidential : DataFrame
        The input with ``rho``, ``rho2``, ``ck_nu``, ``ck_eps`` and ``<total>_pert``. A cell that the noise cannot
        protect is unchanged there, and flagged by a missing ``rho``. Never hand this frame out.
    params, settings
        What reproduces it.
    """

    _frame: pd.DataFrame
    _noisy: Floats
    _secret: Secret | None
    params: Params
    settings: Settings

    @property
    def n_withheld(self) -> int:
        return int((~(self._noisy > 0)).sum())

    @cached_property
    def confidential(self) -> pd.DataFrame:
        return self._frame.copy(deep=False)

    def publish(self, keep: Any = None, digits: int | None = 4) -> pd.DataFrame:
        """A frame that is safe to hand out: the `keep` columns, ``<total>_pert`` and ``status``.

        Values are rounded to `digits` significant digits (None keeps all). A cell is withheld if the noise cannot
        protect it, or takes it to zero or below.
        """
        kept = {name: self._safe_column(name).array for name in checks.as_list(keep)}
        frame = pd.DataFrame(kept, index=range(len(self._frame)))
        values = np.where(self._noisy > 0, self._noisy, np.nan)
        if digits is not None:
            values = _rounded(values, checks.whole("digits", digits, at_least=1, at_most=17))
        frame[f"{self.settings.total}_pert"] = values
        frame["status"] = pd.array(["published", "withheld"], dtype="str").take(np.isnan(values).astype(int))
        return frame

    def export(
        self, path: Location, keep: Any = None, digits: int | None = 4, *, overwrite: bool = False, force: bool = False
    ) -> None:
        """Write `publish` as ``.csv``, ``.xlsx`` or ``.parquet``, with its settings in that name plus ``.json``.

        `overwrite` and `force` are as for `AdditiveTable.export`.
        """
        settings = self.settings
        exported = Exported(str(settings.total), settings.indicator)
        if self._secret is not None:
            totals, keys = (
                np.sort(leading_bits(np.nan_to_num(as_numbers(self._frame[name])), COMPARED_BITS))
                for name in (settings.total, settings.ck_var)
            )
            recipe = f"{settings.operation}|{settings.key_digits}"
            exported = exported._replace(data=self._secret.digest(totals), cells=self._secret.digest(keys, text=recipe))
        publication = Publication("per cell", self.params, asdict(settings), [exported])
        publication.export(self.publish(keep, digits), path, {"digits": digits}, overwrite, force)

    def assess_utility(self, by: Any = None, thresholds: Any = (5, 10, 20)) -> Assessment:
        """The loss that the cells underwent, in percent, beside what theory expects. It is confidential."""
        return assessment.utility(self._deviations, self._groups(by), thresholds, self._shares_draws)

    def assess_risk(self, scenario: str = "I", beta: float | None = None, by: Any = None) -> Assessment:
        """How often an attack would have succeeded, beside the closed form. It is confidential.

        The scenario is ``"I"`` or ``"II"``, which needs `x2`.
        """
        if checks.choice("scenario", scenario, assessment.SCENARIOS) == "linked":
            raise InputError("The linked risk needs to know the margins, so it needs a table from tabulate().")
        if scenario == "II" and self.settings.x2 is None:
            raise InputError("Scenario II needs the second largest contribution: give x2 to perturb().")
        beta, tau = assessment.rule(self.params, scenario, beta)
        rows, rho, deviation, _ = self._deviations
        # A cell without a second contributor has nothing to subtract.
        known = np.nan_to_num(self._frame["rho2"].to_numpy()[rows]) if scenario == "II" else 0
        hit, risk = np.abs(1 + deviation - known - rho) < beta * rho, risk_prule(rho, known, *self.params.noise, beta)
        attack = assessment.Attack(scenario, beta, tau, rows, hit, risk)
        return assessment.as_in_dominoise(assessment.risk(attack, self._groups(by), self._shares_draws))

    def plot_impact(
        self, level: float = 0.95, colour_by: str | None = None, alpha: float = 0.35, n_grid: int = 200
    ) -> Figure:
        """Each cell's deviation against its dominance, inside the envelope that was promised. It is confidential."""
        colours = None if colour_by is None else self._groups(colour_by, "colour_by")[0]
        return VIEWS.figure("impact", self._deviations, self.params, "as promised", level, colours, alpha, n_grid)

    @cached_property
    def _protected(self) -> Ints:
        return np.flatnonzero(~np.isnan(self._noisy))

    @cached_property
    def _deviations(self) -> Deviations:
        """The relative deviation Z of each protected cell, before rounding."""
        rows = self._protected
        total, rho = as_numbers(self._frame[self.settings.total])[rows], self._frame["rho"].to_numpy()[rows]
        return Deviations(rows, rho, (self._noisy[rows] - total) / total, loss_expectation(rho, *self.params.noise))

    @property
    def _shares_draws(self) -> bool:
        """Whether so many cells share a draw that their averages are unsteady."""
        probe = self._frame["ck_nu"].to_numpy()[self._protected[:_PROBE_CELLS]]
        return len(np.unique(probe)) < 0.9 * len(probe)

    def _groups(self, by: Any, purpose: str = "by") -> list[pd.Series]:
        return assessment.groups(self.confidential, self._frame.index, by, purpose)

    def _safe_column(self, name: str) -> pd.Series:
        settings = self.settings
        cells = checks.column(self._frame, name, "keep")
        if name in ("status", f"{settings.total}_pert"):
            raise InputError(f"publish() writes its own column {name!r}. Leave it out of keep, or rename yours.")
        hidden = [n for n in (settings.total, settings.x1, settings.x2, settings.ck_var, *_DERIVED) if n in self._frame]
        if name in (*hidden, *_USUALLY_CONFIDENTIAL) or is_copy(cells, [self._frame[other] for other in hidden]):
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
        return Card(
            f"Perturbed table of {settings.total}",
            f"{counted(len(self._frame) - self.n_withheld, 'cell')} published and {self.n_withheld:,} withheld.",
            facts,
            params.overshoot_notices(),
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
        One row per cell. Polars and Arrow tables work too.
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
    data = checks.frame("data", data)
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
    kept = None if secret is None else checked_secret(secret)
    fingerprint = None if kept is None else kept.fingerprint
    settings = Settings(total, x1, x2, ck_var, indicator, operation, bool(reduce_key), int(key_digits), fingerprint)
    return PerturbedTable(frame, noisy, kept, params, settings)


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
