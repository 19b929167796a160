"""A budget in a SQLite file. Each spend is one transaction, so races and crashes cannot overspend or lose it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from fractions import Fraction
from typing import Any, NamedTuple

from pmxnoise.errors import BudgetError, FileError
from pmxnoise.privacy.budget import exact
from pmxnoise.saving import Location, as_path

_APPLICATION_ID = int.from_bytes(b"PMXL")
_VERSION = 1
_LOCK_SECONDS = 60


class Spend(NamedTuple):
    """One entry. Its `result` is missing if the work was interrupted."""

    number: int
    time: str
    epsilon: Fraction
    purpose: str
    result: str | None


class BudgetFile:
    """Spends and their results, under a budget that is fixed when the file is made."""

    def __init__(self, location: Location, budget: Any) -> None:
        self.path = as_path(location).absolute()
        asked = None if budget is None else exact("budget", budget)
        if asked is None and not self.path.exists():
            raise FileError(f"There is no ledger at {self.path}. To start one, give its budget.")
        with self._transaction("rwc") as db:
            if asked is not None and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                self._create(db, asked)
            self.budget = self._stored_budget(db)
        if asked is not None and float(asked) != float(self.budget):
            raise BudgetError(
                f"{self.path.name} has a budget of {float(self.budget):.15g}, not {float(asked):.15g}. "
                "A ledger's budget cannot change."
            )

    def spends(self, latest: int = -1) -> list[Spend]:
        """The latest entries, or by default all of them, oldest first."""
        with self._transaction(writing=False) as db:
            query = "SELECT number, time, epsilon, purpose, result FROM spends ORDER BY number DESC LIMIT ?"
            rows = db.execute(query, (latest,)).fetchall()
            return [Spend(number, time, Fraction(epsilon), *rest) for number, time, epsilon, *rest in reversed(rows)]

    def spent(self) -> Fraction:
        with self._transaction(writing=False) as db:
            return self._spent(db)

    def require(self, epsilon: Fraction) -> None:
        """Refuse early what `spend` would refuse."""
        self._refuse_overspend(epsilon, self.spent())

    def spend(self, epsilon: Fraction, purpose: str) -> int:
        """Record a spend for good, and return its number."""
        with self._transaction() as db:
            self._refuse_overspend(epsilon, self._spent(db))
            entry = (datetime.now(UTC).isoformat(timespec="seconds"), str(epsilon), purpose)
            return db.execute("INSERT INTO spends (time, epsilon, purpose) VALUES (?, ?, ?)", entry).lastrowid or 0

    def store(self, number: int, result: str) -> None:
        with self._transaction() as db:
            db.execute("UPDATE spends SET result = ? WHERE number = ?", (result, number))

    def _refuse_overspend(self, epsilon: Fraction, spent: Fraction) -> None:
        if spent + epsilon > self.budget:
            raise BudgetError(
                f"You asked for epsilon {float(epsilon):.15g}, but {float(self.budget - spent):.15g} of the budget "
                f"of {float(self.budget):.15g} remains. Nothing was spent. Generating from an earlier release "
                "(ledger.releases) is free."
            )

    @staticmethod
    def _spent(db: sqlite3.Connection) -> Fraction:
        amounts = db.execute("SELECT epsilon, count(*) FROM spends GROUP BY epsilon")
        return sum((Fraction(epsilon) * times for epsilon, times in amounts), Fraction())

    @staticmethod
    def _create(db: sqlite3.Connection, budget: Fraction) -> None:
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {_VERSION}")
        db.execute("CREATE TABLE budget (epsilon TEXT NOT NULL)")
        db.execute(
            "CREATE TABLE spends (number INTEGER PRIMARY KEY, time TEXT NOT NULL, epsilon TEXT NOT NULL, "
            "purpose TEXT NOT NULL, result TEXT)"
        )
        db.execute("INSERT INTO budget VALUES (?)", (str(budget),))

    def _stored_budget(self, db: sqlite3.Connection) -> Fraction:
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise FileError(f"{self.path.name} is not a pmxnoise ledger.")
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > _VERSION:
            raise FileError(f"{self.path.name} has format version {version}, which is newer. Upgrade pmxnoise.")
        return Fraction(db.execute("SELECT epsilon FROM budget").fetchone()[0])

    @contextmanager
    def _transaction(self, mode: str = "rw", writing: bool = True) -> Iterator[sqlite3.Connection]:
        """Only opening may create the file: a ledger that has vanished must not come back empty."""
        try:
            address = f"{self.path.as_uri()}?mode={mode}"
            with closing(sqlite3.connect(address, uri=True, timeout=_LOCK_SECONDS, isolation_level=None)) as db:
                db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield db
                db.execute("COMMIT")
        except (BudgetError, FileError):
            raise
        except (sqlite3.Error, ValueError, TypeError) as error:
            raise FileError(f"Cannot use {self.path} as a ledger: {error}.") from None
