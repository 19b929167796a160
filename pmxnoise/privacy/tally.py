"""What this process has spent. It stays in memory and is no part of any release."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction


@dataclass(eq=False)
class Account:
    """The spends on one group of people."""

    fits: int = 0
    epsilon: Fraction = Fraction()


@dataclass
class Tally:
    """Studies that share a subject share an account, so dropping an outlier does not make a study new."""

    accounts: list[Account] = field(default_factory=list)
    _account_of: dict[int, Account] = field(default_factory=dict)

    def record(self, fingerprints: Iterable[int], epsilon: Fraction) -> Account:
        """Add a spend on these subjects, and return their account."""
        subjects = list(fingerprints)
        known = filter(None, set(map(self._account_of.get, subjects)))
        account = max(known, key=lambda found: found.epsilon, default=None)
        if account is None:
            account = Account()
            self.accounts.append(account)
        account.fits += 1
        account.epsilon += epsilon
        self._account_of.update(dict.fromkeys(subjects, account))
        return account

    def clear(self) -> None:
        self.accounts.clear()
        self._account_of.clear()


TALLY = Tally()
