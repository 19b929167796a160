"""What this process has spent. It stays in memory and is no part of any release."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from fractions import Fraction


@dataclass(frozen=True, eq=False)
class Fit:
    """One spend. Its `receipt` finds it again in the ledger that recorded it, if one did."""

    epsilon: Fraction
    receipt: Hashable = None


@dataclass(frozen=True, eq=False)
class Account:
    """The fits that one group of subjects were all in."""

    history: tuple[Fit, ...] = ()

    @property
    def fits(self) -> int:
        return len(self.history)

    @property
    def epsilon(self) -> Fraction:
        return sum((fit.epsilon for fit in self.history), Fraction())


_UNSPENT = Account()


@dataclass
class Tally:
    """Each subject's own history, so neither dropping an outlier nor pooling two studies makes a study new."""

    fits: list[Fit] = field(default_factory=list)
    _account_of: dict[int, Account] = field(default_factory=dict)

    @property
    def accounts(self) -> list[Account]:
        """The accounts, without those whose fits are all part of another's."""
        distinct = {account: set(account.history) for account in self._account_of.values()}
        return [account for account, fits in distinct.items() if not any(fits < more for more in distinct.values())]

    def spent_elsewhere(self, subjects: Iterable[int], receipts: Collection[Hashable]) -> Account | None:
        """Of these subjects' accounts with a fit that the receipts lack, the one that has spent most."""
        accounts = filter(None, set(map(self._account_of.get, subjects)))
        unrecorded = [account for account in accounts if any(fit.receipt not in receipts for fit in account.history)]
        return max(unrecorded, key=lambda account: account.epsilon, default=None)

    def record(self, subjects: Iterable[int], epsilon: Fraction, receipt: Hashable = None) -> None:
        """Add a fit to each of these subjects' histories."""
        fit = Fit(epsilon, receipt)
        before = {subject: self._account_of.get(subject, _UNSPENT) for subject in subjects}
        after = {account: Account((*account.history, fit)) for account in set(before.values())}
        self._account_of.update((subject, after[account]) for subject, account in before.items())
        self.fits.append(fit)

    def clear(self) -> None:
        self.fits.clear()
        self._account_of.clear()


TALLY = Tally()
