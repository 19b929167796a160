"""What a design plans for one cohort on one clock: its doses and its visits."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from pmxnoise.numerics import Floats, Ints, Mask

Offsets = Sequence[Sequence[float] | None]


class Visits(NamedTuple):
    """The planned samples in order.

    Attributes
    ----------
    occasion, preceding_dose
        The dose that each belongs to, and the last dose given before it (-1 for none).
    measures
        A row for the concentration and one for the effect: whether it is measured at each visit.
    """

    time: Floats
    occasion: Ints
    preceding_dose: Ints
    measures: Mask


class Period(NamedTuple):
    """A stretch that starts with an empty body, or at steady state, and has its own clock.

    A steady-state record says nothing of the rows before it. Where samples need one, the first dose is therefore also
    written `lead` earlier, and that record holds the steady state.
    """

    times: Floats
    amounts: Floats
    depot: Mask
    durations: Floats
    visits: Visits
    lead: float = 0.0

    @property
    def bolus(self) -> Mask:
        """The doses at which the concentration jumps."""
        return np.asarray(~self.depot & (self.durations == 0))

    def at_steady_state(self, interval: float) -> "Period":
        """Only a curve with no jump can have its trough after the first dose's row."""
        earliest, first_dose = self.visits.time.min(initial=np.inf), self.times[0]
        if earliest < first_dose or (earliest == first_dose and self.bolus[0]):
            return self._replace(lead=interval)
        return self._replace(visits=self.visits._replace(preceding_dose=np.maximum(self.visits.preceding_dose, 0)))


class Design(Protocol):
    """A `TrialDesign`, as a model knows it."""

    def plan(self, cohort: int, route: str) -> list[Period]: ...


def plan_visits(doses: Floats, concentrations: Offsets, effects: Offsets) -> Visits:
    """Visits from each endpoint's times after each dose. Two at one time, such as 24 h and the next trough, are one."""
    lists = [offsets or () for offsets in (*concentrations, *effects)]
    endpoint, occasion = np.divmod(np.repeat(np.arange(len(lists)), [len(offsets) for offsets in lists]), len(doses))
    time = doses[occasion] + np.concatenate(lists)
    # Snap onto a dose what only rounding keeps apart from it.
    nearest = doses[np.minimum(np.searchsorted(doses, time * (1 - 1e-12)), len(doses) - 1)]
    time = np.where(np.isclose(time, nearest, rtol=1e-12, atol=0), nearest, time)
    _, first, visit = np.unique(time.round(9), return_index=True, return_inverse=True)
    measures = np.zeros((2, len(first)), bool)
    measures[endpoint, visit] = True
    preceding = np.searchsorted(doses, time[first]) - 1
    return Visits(time[first], np.maximum(occasion[first], preceding), preceding, measures)
