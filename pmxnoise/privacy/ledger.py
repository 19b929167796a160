"""A budget in a SQLite file. Each spend is one transaction, so races and crashes cannot overspend or lose it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import quote

from pmxnoise.errors import BudgetError, FileError
from pmxnoise.privacy.budget import exact
from pmxnoise.saving import Location, as_path, drafting, finish, sole_writer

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
        if not os.path.exists(self.path):  # noqa: PTH110 (Path.exists raises in a closed folder)
            if asked is None:
                raise FileError(f"There is no ledger at {self.path}. To start one, give its budget.")
            _create(self.path, asked)
        with self._transaction(writing=False) as db:
            self.budget = self._stored_budget(db)
            self._check(db)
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

    def spend(self, epsilon: Fraction, purpose: str) -> Spend:
        """Record a spend for good, and return its entry."""
        with self._transaction() as db:
            self._check(db)
            self._refuse_overspend(epsilon, self._spent(db))
            time = datetime.now(UTC).isoformat(timespec="seconds")
            insert = "INSERT INTO spends (time, epsilon, purpose) VALUES (?, ?, ?)"
            return Spend(db.execute(insert, (time, str(epsilon), purpose)).lastrowid or 0, time, epsilon, purpose, None)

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

    def _spent(self, db: sqlite3.Connection) -> Fraction:
        counted = db.execute("SELECT epsilon, count(*) FROM spends GROUP BY epsilon")
        amounts = [Fraction(epsilon) * times for epsilon, times in counted]
        if any(amount <= 0 for amount in amounts):
            raise self._damaged("a spend is not above zero")
        if (spent := sum(amounts, Fraction())) > self.budget:
            raise self._damaged("its spends exceed its budget")
        return spent

    def _stored_budget(self, db: sqlite3.Connection) -> Fraction:
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise self._damaged("the file is empty")
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise FileError(f"{self.path.name} is not a pmxnoise ledger.")
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > _VERSION:
            raise FileError(f"{self.path.name} has format version {version}, which is newer. Upgrade pmxnoise.")
        budgets = [Fraction(epsilon) for (epsilon,) in db.execute("SELECT epsilon FROM budget")]
        if len(budgets) != 1 or budgets[0] <= 0:
            raise self._damaged("it has no single budget above zero")
        return budgets[0]

    def _check(self, db: sqlite3.Connection) -> None:
        """Catch what a cut or an edit leaves behind. Whoever can write the file can still forge all of it."""
        if self._stored_budget(db) != self.budget:
            raise self._damaged("its budget has changed")
        size = db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
        if self.path.stat().st_size < size or db.execute("PRAGMA quick_check").fetchone()[0] != "ok":
            raise self._damaged("the file is cut short or corrupt")
        if db.execute("SELECT count(*) FROM spends").fetchone()[0] != _entries_ever_made(db):
            raise self._damaged("an entry is missing")
        altered = "SELECT number FROM spends WHERE json_valid(result) AND json_extract(result, '$.epsilon') != epsilon"
        if entry := db.execute(altered).fetchone():
            raise self._damaged(f"entry {entry[0]} does not have the epsilon of its own release")
        self._spent(db)

    def _damaged(self, cause: str) -> FileError:
        return FileError(
            f"The ledger {self.path} is damaged: {cause}. What was spent is unknown, so restore it from a copy."
        )

    @contextmanager
    def _transaction(self, writing: bool = True) -> Iterator[sqlite3.Connection]:
        try:
            address = existing_file_uri(self.path)
            with closing(sqlite3.connect(address, uri=True, timeout=_LOCK_SECONDS, isolation_level=None)) as db:
                # A commit is the deletion of the journal, which only this setting makes survive a power loss.
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield db
                db.execute("COMMIT")
        except (BudgetError, FileError):
            raise
        except (sqlite3.Error, OSError, ValueError, TypeError, ZeroDivisionError) as error:
            raise FileError(f"Cannot use {self.path} as a ledger: {error}.") from None


def _entries_ever_made(db: sqlite3.Connection) -> int:
    """SQLite remembers the highest number that it has given out, except in ledgers that pmxnoise 0.1.0 made."""
    numbers = db.execute("SELECT number FROM spends").fetchall()
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'").fetchone():
        numbers += db.execute("SELECT seq FROM sqlite_sequence").fetchall()
    return max((int(number) for (number,) in numbers), default=0)


def existing_file_uri(path: PurePath) -> str:
    """SQLite's address for a file that it must not create: a ledger that has vanished must not come back empty.

    SQLite refuses a host in the address, so a network share's host stays in the path.

    Examples
    --------
    >>> from pathlib import PureWindowsPath
    >>> existing_file_uri(PureWindowsPath("//server/share/my study.ledger"))
    'file:////server/share/my%20study.ledger?mode=rw'
    """
    name = path.as_posix()
    return f"file://{'' if name.startswith('/') else '/'}{quote(os.fsencode(name), safe='/:')}?mode=rw"


def _create(location: Location, budget: Fraction) -> None:
    """A ledger appears whole, so an empty file is always a damaged one."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {_VERSION}")
        db.execute("CREATE TABLE budget (epsilon TEXT NOT NULL)")
        db.execute(
            "CREATE TABLE spends (number INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, "
            "epsilon TEXT NOT NULL, purpose TEXT NOT NULL, result TEXT)"
        )
        db.execute("INSERT INTO budget VALUES (?)", (str(budget),))
        content = db.serialize()
    with sole_writer(location) as path, drafting(path) as draft:
        if not path.exists():
            # SQLite would play a deleted ledger's journal back into the new one.
            path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
            draft.write_bytes(content)
            finish(draft, path)
            draft.replace(path)
