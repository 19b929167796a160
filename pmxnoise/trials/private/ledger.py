"""One study's budget, kept between kernels."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pmxnoise.display import Card, Shown, Table, noisy
from pmxnoise.privacy.budget import spendable
from pmxnoise.privacy.ledger import BudgetFile, Spend
from pmxnoise.saving import Location
from pmxnoise.trials.release.file import FORMAT, from_document
from pmxnoise.trials.release.release import Release
from pmxnoise.trials.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

_ENTRIES_SHOWN = 12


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
            FORMAT.loads(spend.result, from_document, f"Entry {spend.number} of {self.path.name}")
            for spend in self._file.spends()
            if spend.result
        ]

    def plot(self) -> Figure:
        """The budget as a bar."""
        return VIEWS.figure("budget_bar", self.spent, self.budget)

    def _store(self, entry: int, release: Release) -> None:
        self._file.store(entry, FORMAT.dumps(release._document()))

    def _card(self) -> Card:
        latest = _entries(self._file.spends(_ENTRIES_SHOWN))
        latest["time"] = [noisy(f"{time[:16].replace('T', ' ')} UTC") for time in latest["time"]]
        caption = f"The latest {_ENTRIES_SHOWN} entries" if (latest["entry"] > _ENTRIES_SHOWN).any() else "Entries"
        return Card(
            f"Ledger {self.path.name}",
            f"ε = {self.spent:.6g} of {self.budget:.6g} is spent, and {self.remaining:.6g} remains.",
            figures=[self.plot],
            tables=[Table(caption, latest)] if len(latest) else [],
        )


def _entries(spends: list[Spend]) -> pd.DataFrame:
    rows = [
        (number, time, float(epsilon), purpose, "released" if result else "interrupted")
        for number, time, epsilon, purpose, result in spends
    ]
    return pd.DataFrame(rows, columns=["entry", "time", "epsilon", "queries", "status"])
