"""The public protocol: who gets what, and when they are sampled."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Shown, Table, counted, digits, percent
from pmxnoise.display.words import series
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats, Ints
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import checked_source
from pmxnoise.trials.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

MAX_DOSES = 100_000
MAX_SAMPLES = 1_000_000
MAX_COHORTS = 1000
_TIMES = {"at_least": 0, "at_most": 1e9}


class Visits(NamedTuple):
    """The planned samples in order: their time, the dose they are planned from, and the last dose given before them."""

    time: Floats
    occasion: Ints
    preceding_dose: Ints


@dataclass(frozen=True, repr=False, kw_only=True)
class TrialDesign(Shown):
    """A study's cohorts, doses and sampling times.

    Parameters
    ----------
    dose_levels : list of float
        One dose per parallel cohort; 0 is placebo.
    dose_escalation : list
        Instead of `dose_levels`: one sequence of doses, or one sequence per cohort.
    cohort_sizes : list of int
        Subjects per cohort.
    sampling : list
        Times after every dose, or one such list (or None) per dose. A time of 0 is the trough before the dose.
    dose_times : list of float, optional
        When the doses fall. Otherwise there are `n_doses` of them, `dose_interval` apart.
    duration : float
        The length of each infusion.
    visit_window : float
        The relative jitter of each sample's time since its dose.
    source : str
        Where the design comes from.

    Examples
    --------
    >>> TrialDesign(dose_levels=[0, 320], cohort_sizes=[4, 8], sampling=[1, 4, 24], source="protocol").n_subjects
    12
    """

    dose_levels: Sequence[float] | None = None
    dose_escalation: Sequence[Any] | None = None
    cohort_sizes: Sequence[int]
    sampling: Sequence[Any]
    dose_times: Sequence[float] | None = None
    n_doses: int = 1
    dose_interval: float = 24.0
    duration: float = 0.0
    visit_window: float = 0.05
    source: str = ""

    def __post_init__(self) -> None:
        if (self.dose_levels is None) == (self.dose_escalation is None):
            raise InputError("Give either dose_levels or dose_escalation, and not both.")
        sizes = tuple(checks.whole("A cohort's size", size, at_least=1) for size in checks.as_list(self.cohort_sizes))
        checks.within_limit("cohorts", len(sizes), MAX_COHORTS, "Merge cohorts that get the same doses.")
        checks.settle(
            self,
            cohort_sizes=sizes,
            n_doses=checks.whole("n_doses", self.n_doses, at_least=1, at_most=MAX_DOSES),
            dose_interval=checks.number("dose_interval", self.dose_interval, above=0, at_most=1e9),
            duration=checks.number("duration", self.duration, **_TIMES),
            visit_window=checks.number("visit_window", self.visit_window, at_least=0, below=1),
            source=checked_source(self.source),
            dose_levels=_optional("dose_levels", self.dose_levels, at_least=0, at_most=1e12),
            dose_times=_optional("dose_times", self.dose_times, **_TIMES),
            dose_escalation=_lists("dose_escalation", self.dose_escalation, at_least=0, at_most=1e12),
            sampling=_lists("sampling", self.sampling, **_TIMES),
        )
        self._check_counts()

    def _check_counts(self) -> None:
        sequences = _per_item(self.dose_escalation, len(self.cohort_sizes)) if self.dose_escalation else None
        n_cohorts = len(self.dose_levels or sequences or ())
        if not n_cohorts or n_cohorts != len(self.cohort_sizes):
            raise InputError(
                f"The doses describe {counted(n_cohorts, 'cohort')}, but cohort_sizes has {len(self.cohort_sizes)}."
            )
        n_doses = len(self.times)
        checks.within_limit("doses", n_doses, MAX_DOSES, "Shorten the regimen.")
        if (np.diff(self.times) <= 0).any():
            raise InputError("dose_times must increase.")
        if self.n_doses not in (1, n_doses):
            raise InputError(f"n_doses is {self.n_doses}, but the design lists {counted(n_doses, 'dose')}.")
        if any(len(sequence or ()) != n_doses for sequence in sequences or ()):
            raise InputError(f"Each sequence in dose_escalation needs {counted(n_doses, 'dose')}, one per dose time.")
        sampling = _per_item(self.sampling, n_doses) if self.sampling else []
        if not any(sampling):
            raise InputError("sampling needs at least one time.")
        if len(sampling) != n_doses:
            raise InputError(f"sampling has {counted(len(sampling), 'list')}, but there are {n_doses} doses.")
        checks.within_limit(
            "samples per subject", sum(len(s or ()) for s in sampling), MAX_SAMPLES, "Sample less often."
        )

    @property
    def n_subjects(self) -> int:
        """The planned number of subjects."""
        return sum(self.cohort_sizes)

    @property
    def times(self) -> Floats:
        """When the doses fall."""
        if self.dose_times is not None:
            return np.array(self.dose_times)
        listed = len(_per_item(self.dose_escalation, 1)[0] or ()) if self.dose_escalation else self.n_doses
        return np.arange(listed, dtype=float) * self.dose_interval

    def amounts(self, cohort: int) -> Floats:
        """A cohort's doses."""
        if self.dose_levels is not None:
            return np.full(len(self.times), self.dose_levels[cohort])
        return np.array(_per_item(self.dose_escalation or (), len(self.cohort_sizes))[cohort])

    @cached_property
    def visits(self) -> Visits:
        """The planned samples. Two that fall at one time, such as 24 h and the next trough, are one sample."""
        doses = self.times
        lists = [offsets or () for offsets in _per_item(self.sampling, len(doses))]
        occasion = np.repeat(np.arange(len(doses)), [len(offsets) for offsets in lists])
        time = doses[occasion] + np.concatenate(lists)
        # Snap onto a dose what only rounding keeps apart from it.
        nearest = doses[np.minimum(np.searchsorted(doses, time * (1 - 1e-12)), len(doses) - 1)]
        time = np.where(np.isclose(time, nearest, rtol=1e-12, atol=0), nearest, time)
        _, first = np.unique(time.round(9), return_index=True)
        preceding = np.searchsorted(doses, time[first]) - 1
        return Visits(time[first], np.maximum(occasion[first], preceding), preceding)

    def plot(self) -> Figure:
        """The timeline of doses and samples."""
        return VIEWS.figure("design_timeline", self)

    def _dose_text(self, cohort: int) -> str:
        if self.dose_levels is None:
            return series(self.amounts(cohort))
        return digits(self.dose_levels[cohort]) if self.dose_levels[cohort] else "placebo"

    def _card(self) -> Card:
        doses, visits = self.times, self.visits.time
        cohorts = pd.DataFrame({"cohort": range(1, len(self.cohort_sizes) + 1), "subjects": self.cohort_sizes})
        cohorts["dose"] = pd.Series([self._dose_text(cohort) for cohort in cohorts.index[: Table.rows]])
        facts = {"Visit window": f"±{percent(self.visit_window)} of the time since the dose", "Source": self.source}
        return Card(
            "Trial design",
            f"{counted(self.n_subjects, 'subject')}, each with {counted(len(doses), 'dose')} "
            f"and {counted(len(visits), 'sample')}.",
            facts={"Infusion duration": digits(self.duration), **facts} if self.duration else facts,
            figures=[self.plot],
            tables=[Table("Cohorts", cohorts)],
        )


def check_pair(model: Any, design: Any) -> None:
    """Check the two public inputs that generation and calibration share."""
    checks.instance("model", model, StructuralModel)
    checks.instance("design", design, TrialDesign)
    if model.route == "infusion" and not design.duration:
        raise InputError(f"A {model.pk} model needs a design with a duration above 0.")
    if model.route in ("iv", "oral") and design.duration:
        raise InputError(f"The design's duration makes its doses infusions, but the model is {model.pk}.")


def _optional(name: str, values: Any, **bounds: float) -> tuple[float, ...] | None:
    return None if values is None else tuple(checks.numbers(name, values, **bounds).tolist())


def _lists(name: str, values: Any, **bounds: float) -> tuple[Any, ...] | None:
    """One list of numbers or a list of such lists, as tuples."""
    items = checks.as_list(values)
    if not any(item is None or isinstance(item, Iterable) for item in items):
        return _optional(name, items or None, **bounds)
    return tuple(_optional(name, checks.as_list(item) or None, **bounds) for item in items)


def _per_item(values: Sequence[Any], count: int) -> Sequence[Any]:
    """A flat list stands for the same list `count` times."""
    return [values] * count if isinstance(values[0], float) else values
