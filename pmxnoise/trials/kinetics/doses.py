"""Samples and dose records, as flat arrays over all subjects."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from pmxnoise.numerics import Floats, Ints, Mask

LONG_AGO = 1e18


class Rows:
    """A dataclass of equally long arrays."""

    def take(self, which: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Samples(Rows):
    """Observations, ordered by subject, segment and time. A segment is one subject's, and starts with an empty body."""

    subject: Ints
    segment: Ints
    time: Floats

    def first_from(self, segment: Ints, time: Floats) -> Ints:
        """The index of the first sample at or after each time, or else the index just past that segment."""
        return np.asarray(np.searchsorted(in_order(self.segment, self.time), in_order(segment, time)))


@dataclass(frozen=True)
class Doses(Rows):
    """Dose records.

    Attributes
    ----------
    next_sample
        The first sample whose row comes after the record.
    amount, rate
        A bolus has no rate. An infusion with no amount has always run, and stops at `time`.
    rate_given
        Whether the record states the rate, and not the duration that the rate follows from.
    interval, repeats, steady
        The dose is given `repeats` more times and, at steady state, has been given for ever before.
    lag
        How long after `time` the dose starts to arrive.
    """

    subject: Ints
    segment: Ints
    next_sample: Ints
    time: Floats
    amount: Floats
    rate: Floats
    rate_given: Mask
    interval: Floats
    repeats: Floats
    steady: Mask
    depot: Mask
    lag: Floats

    @property
    def constant(self) -> Mask:
        """The infusions that have always run."""
        return np.asarray((self.amount == 0) & (self.rate > 0))

    @property
    def start(self) -> Floats:
        return np.where(self.constant, -LONG_AGO, self.time + self.lag)

    @property
    def end(self) -> Floats:
        return self.time + self.lag + self.amount / np.where(self.rate > 0, self.rate, np.inf)

    def delivered(self, parameters: Mapping[str, Floats]) -> "Doses":
        """What enters the body, given each subject's lag and bioavailability F.

        As in NONMEM, F scales the amount. An infusion keeps what its record states: with a rate it gets shorter,
        and with a duration it gets slower. A constant infusion has neither amount nor end, and is left as it is.
        """
        f_central = parameters.get("f_central", parameters["f"])
        share = np.where(self.depot, parameters["f"][self.subject], f_central[self.subject])
        lag = parameters["lag"][self.subject] * (self.depot & ~self.constant) if "lag" in parameters else self.lag
        rate = np.where(self.rate_given, self.rate, self.rate * share)
        return replace(self, amount=self.amount * share, rate=rate, lag=lag)


def in_order(segment: Ints, time: Floats) -> Any:
    """Keys that sort by segment and then by time, as complex numbers do, with no rounding between the two."""
    return segment + 1j * time
