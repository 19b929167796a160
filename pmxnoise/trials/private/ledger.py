"""One study's budget, kept between kernels."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pmxnoise.display import Card, Shown, Table, digits, noisy
from pmxnoise.errors import PmxnoiseError, RepeatedFitWarning, warn
from pmxnoise.privacy.budget import spendable
from pmxnoise.privacy.ledger import BudgetFile, Spend
from pmxnoise.privacy.tally import TALLY
from pmxnoise.saving import Location
from pmxnoise.trials.release.file import FORMAT
from pmxnoise.trials.release.release import Release
from pmxnoise.trials.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

_ENTRIES_SHOWN = 12
_HEADINGS = {"entry": "Entry", "time": "When", "epsilon": "ε spent", "queries": "Spent on", "status": "Outcome"}


class Ledger(Shown):
    """A study's privacy budget and its releases, in a SQLite file.

    Parameters
    ----------
    path : str or Path
        The file, which is made if it does not exist.
    budget : float, optional
        The total epsilon. It can be left out when the file exists, and it can never change.

    Examples
    --------
    >>> ledger = Ledger(getfixture("tmp_path") / "study.ledger", budget=2)
    >>> ledger.spent, ledger.remaining
    (0.0, 2.0)
    """

    def __init__(self, path: Location, budget: float | None = None) -> None:
        self._file = BudgetFile(path, budget)

    @property
    def path(self) -> Path:
        return self._file.path

    @property
    def budget(self) -> float:
        return float(self._file.budget)

    @property
    def spent(self) -> float:
        return float(self._file.spent())

    @property
    def remaining(self) -> float:
        """The most that one more calibration may spend."""
        return spendable(self._file.budget - self._file.spent())

    @property
    def entries(self) -> pd.DataFrame:
        """One row per spend. A spend whose calibration did not finish is ``interrupted``, and stays spent."""
        return _entries(self._file.spends())

    @property
    def releases(self) -> list[Release]:
        """The stored releases, oldest first."""
        return [
            FORMAT.loads(spend.result, Release.from_document, f"Entry {spend.number} of {self.path.name}")
            for spend in self._file.spends()
            if spend.result
        ]

    def plot(self) -> Figure:
        """The budget as a bar."""
        return VIEWS.figure("budget_bar", self.spent, self.budget)

    def _receipt(self, entry: Spend) -> Hashable:
        """A new ledger at an old one's path lacks its entries, so a path alone would not tell the two apart."""
        return self.path.resolve(), entry.number, entry.time, entry.epsilon

    def _store(self, entry: Spend, release: Release) -> None:
        self._file.store(entry.number, FORMAT.dumps(release.document()))

    def _card(self) -> Card:
        latest = _entries(self._file.spends(_ENTRIES_SHOWN))
        latest["time"] = [noisy(f"{time[:16].replace('T', ' ')} UTC") for time in latest["time"]]
        caption = f"The latest {_ENTRIES_SHOWN} entries" if (latest["entry"] > _ENTRIES_SHOWN).any() else "Entries"
        spent, budget, remaining = (digits(amount, 6) for amount in (self.spent, self.budget, self.remaining))
        return Card(
            f"Ledger {self.path.name}",
            f"ε = {spent} of {budget} is spent, and {remaining} remains.",
            figures=[self.plot],
            tables=[Table(caption, latest, headings=_HEADINGS)] if len(latest) else [],
        )


def require_budget(ledger: Ledger, epsilon: Fraction) -> None:
    """Refuse an overspend before the study is read."""
    ledger._file.require(epsilon)


def spend(
    epsilon: Fraction, purpose: str, subjects: Sequence[int], ledger: Ledger | None, draw: Callable[[], Release]
) -> Release:
    """Pay, and only then draw the noise. `subjects` are fingerprints, which never leave this process."""
    _warn_of_spends_elsewhere(epsilon, subjects, ledger)
    if ledger is None:
        TALLY.record(subjects, epsilon)
        return draw()
    entry = ledger._file.spend(epsilon, purpose)
    TALLY.record(subjects, epsilon, ledger._receipt(entry))
    release = draw()
    try:
        ledger._store(entry, release)
    except PmxnoiseError as error:
        warn(f"The spend is recorded, but the ledger could not keep the release. Save it yourself. {error}")
    return release


def _warn_of_spends_elsewhere(epsilon: Fraction, subjects: Sequence[int], ledger: Ledger | None) -> None:
    receipts = set() if ledger is None else set(map(ledger._receipt, ledger._file.spends()))
    if account := TALLY.spent_elsewhere(subjects, receipts):
        unseen = "" if ledger is None else f" The ledger {ledger.path.name} does not have all of them."
        warn(
            f"This is fit number {account.fits + 1} on these subjects, and together the fits have spent epsilon "
            f"{digits(float(account.epsilon + epsilon))}.{unseen} More synthetic studies are free: "
            "use release.generate().",
            RepeatedFitWarning,
        )


def _entries(spends: list[Spend]) -> pd.DataFrame:
    rows = [
        (number, time, float(epsilon), purpose, "released" if result else "interrupted")
        for number, time, epsilon, purpose, result in spends
    ]
    return pd.DataFrame(rows, columns=["entry", "time", "epsilon", "queries", "status"])
