"""The public protocol: who gets what, and when they are sampled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Shown, Table, counted, digits, percent
from pmxnoise.display.words import series
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats
from pmxnoise.trials.declare.lists import (
    ENDPOINTS,
    check_size,
    checked_routes,
    checked_sampling,
    is_per_cohort,
    number_lists,
    optional_numbers,
    per_item,
)
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.periods import Period, Visits, plan_visits
from pmxnoise.trials.declare.priors import checked_source
from pmxnoise.trials.seam import VIEWS

if TYPE_CHECKING:
    from pmxnoise.display.figure import Figure

MAX_DOSES = 100_000
MAX_SAMPLES = 1_000_000
MAX_COHORTS = 1000
MAX_PERIODS = 100
_TIMES = {"at_least": 0, "at_most": 1e9}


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
    sampling : list or dict
        Times after every dose, or one such list (or None) per dose. A time of 0 is the trough before the dose, and a
        negative one is earlier still. ``{"cp": ..., "pd": ...}`` gives each endpoint its own, and a list of such
        dicts gives each cohort its own.
    dose_times : list of float, optional
        When a period's doses fall. Otherwise there are `n_doses` of them, `dose_interval` apart.
    dose_per : str, optional
        The covariate that each dose is multiplied by, such as ``"WT"`` for doses per kg.
    routes : list of str, optional
        For a mixed model: ``"oral"``, ``"iv"`` or ``"infusion"`` for each dose, or one such list per cohort.
    duration : float
        The length of each infusion.
    periods : int
        The periods of a crossover. Each starts washed out, at time zero. Sequences of doses, routes and sampling
        lists run on through the periods, and a cohort whose doses end after a period leaves then.
    steady_state : bool
        Whether a period's first dose has been given every `dose_interval` for long before.
    addl : bool, optional
        Whether to write equal, evenly spaced doses as one row with ADDL and II. By default, if the study has both.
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
    sampling: Sequence[Any] | Mapping[str, Any]
    dose_times: Sequence[float] | None = None
    n_doses: int = 1
    dose_interval: float = 24.0
    dose_per: str | None = None
    routes: Sequence[Any] | None = None
    duration: float = 0.0
    periods: int = 1
    steady_state: bool = False
    addl: bool | None = None
    visit_window: float = 0.05
    source: str = ""

    def __post_init__(self) -> None:
        if (self.dose_levels is None) == (self.dose_escalation is None):
            raise InputError("Give either dose_levels or dose_escalation, and not both.")
        for name in ("cohort_sizes", "dose_levels", "dose_escalation", "dose_times", "routes", "sampling"):
            check_size(name, getattr(self, name))
        sizes = checks.as_list(self.cohort_sizes, "cohort_sizes")
        checks.within_limit("cohorts", len(sizes), MAX_COHORTS, "Merge cohorts that get the same doses.")
        checks.settle(
            self,
            cohort_sizes=tuple(checks.whole("A cohort's size", size, at_least=1) for size in sizes),
            n_doses=checks.whole("n_doses", self.n_doses, at_least=1, at_most=MAX_DOSES),
            dose_interval=checks.number("dose_interval", self.dose_interval, above=0, at_most=1e9),
            dose_per=None if self.dose_per is None else checks.text("dose_per", self.dose_per),
            routes=None if self.routes is None else checked_routes(self.routes),
            duration=checks.number("duration", self.duration, **_TIMES),
            periods=checks.whole("periods", self.periods, at_least=1, at_most=MAX_PERIODS),
            steady_state=checks.instance("steady_state", self.steady_state, bool),
            addl=None if self.addl is None else checks.instance("addl", self.addl, bool),
            visit_window=checks.number("visit_window", self.visit_window, at_least=0, below=1),
            source=checked_source(self.source),
            dose_levels=optional_numbers("dose_levels", self.dose_levels, at_least=0, at_most=1e12),
            dose_times=optional_numbers("dose_times", self.dose_times, **_TIMES),
            dose_escalation=number_lists("dose_escalation", self.dose_escalation, at_least=0, at_most=1e12),
            sampling=checked_sampling(self.sampling),
        )
        self._check_doses()
        self._check_routes()
        self._check_sampling()

    @property
    def n_subjects(self) -> int:
        """The planned number of subjects."""
        return sum(self.cohort_sizes)

    @cached_property
    def times(self) -> Floats:
        """When the doses of a period fall."""
        listed = -(-max(map(len, self._sequences)) // self.periods) if self.dose_escalation else self.n_doses
        times = np.array(self.dose_times or np.arange(listed) * self.dose_interval, np.float64)
        times.flags.writeable = False
        return times

    @property
    def visits(self) -> Visits:
        """The planned samples of the first cohort's first period."""
        return self._visits(0, 0)

    @property
    def follow_up(self) -> float:
        """The longest time from a first dose to a concentration's sample. At steady state, dosing began long ago."""
        if self.steady_state:
            return np.inf
        cohorts = range(len(self.cohort_sizes) if is_per_cohort(self.sampling) else 1)
        visits = [self._visits(cohort, period) for cohort in cohorts for period in range(self.periods)]
        return max(float(each.time[each.measures[0]].max(initial=0)) for each in visits) - float(self.times[0])

    def amounts(self, cohort: int) -> Floats:
        """A cohort's doses, through all its periods."""
        if self.dose_levels is not None:
            return np.full(self._n_given(cohort), self.dose_levels[cohort])
        return np.array(self._sequences[cohort])

    def size(self, cohort: int, endpoints: int) -> int:
        """At most how many doses and samples one subject has, without planning them."""
        return self._n_given(cohort) + sum(self._sample_counts[cohort * is_per_cohort(self.sampling)][:endpoints])

    def plan(self, cohort: int, route: str) -> list[Period]:
        """A cohort's periods. `route` is that of every dose, unless the design has its own."""
        amounts = self.amounts(cohort).reshape(-1, len(self.times))
        routes = np.resize(self._routes(cohort) or [route], amounts.shape)
        depot, durations = np.isin(routes, ("oral", "mixed")), self.duration * (routes == "infusion")
        periods = [
            Period(self.times, amounts[number], depot[number], durations[number], self._visits(cohort, number))
            for number in range(len(amounts))
        ]
        return [period.at_steady_state(self.dose_interval) for period in periods] if self.steady_state else periods

    @property
    def highest_cohort(self) -> int:
        """The cohort that gets the largest dose."""
        return int(np.argmax(self.dose_levels or list(map(max, per_item(self.dose_escalation or (), 1)))))

    @property
    def has_placebo(self) -> bool:
        """Whether any dose is zero."""
        return any(0 in doses for doses in per_item(self.dose_levels or self.dose_escalation or (), 1))

    def cohort_name(self, cohort: int, unit: str = "", period: int | None = None) -> str:
        """A cohort's doses in words, in one period or through them all."""
        part = slice(None) if period is None else slice(period * len(self.times), (period + 1) * len(self.times))
        amounts = self.amounts(cohort)[part]
        if not amounts.any():
            return "placebo"
        name = f"{series(amounts if np.ptp(amounts) else amounts[:1], 6)} {unit}".rstrip()
        name += f" per {'kg' if self.doses_per_kg else self.dose_per}" if self.dose_per else ""
        if self.routes:
            routes = np.resize(self._routes(cohort), self._n_given(cohort))[part]
            name += f" ({', '.join(routes if len(routes) <= 4 and len(set(routes)) > 1 else dict.fromkeys(routes))})"
        return name

    @property
    def doses_per_kg(self) -> bool:
        """Whether `dose_per` has one of the usual names for weight."""
        return (self.dose_per or "").upper() in ("WT", "WGT", "BW", "BWT", "WEIGHT", "WTBL")

    def plot(self, model: StructuralModel | None = None) -> Figure:
        """The timeline of doses and samples, in a model's unit of time."""
        return VIEWS.figure("design_timeline", self, model)

    @cached_property
    def _sequences(self) -> list[Sequence[float]]:
        return [sequence or () for sequence in per_item(self.dose_escalation or (), len(self.cohort_sizes))]

    def _n_given(self, cohort: int) -> int:
        return len(self._sequences[cohort]) if self.dose_escalation else len(self.times) * self.periods

    def _routes(self, cohort: int) -> Sequence[str]:
        return per_item(self.routes, len(self.cohort_sizes))[cohort] if self.routes else ()

    def _samplings(self, cohort: int) -> list[Sequence[Any]]:
        """The sampling of each endpoint."""
        sampling: Any = self.sampling[cohort] if is_per_cohort(self.sampling) else self.sampling  # type: ignore[index]
        return [sampling.get(name) or () for name in ENDPOINTS] if isinstance(sampling, Mapping) else [sampling] * 2

    @cached_property
    def _sample_counts(self) -> list[list[int]]:
        """Each endpoint's samples a subject: for all cohorts, or for each."""
        cohorts = len(self.sampling) if is_per_cohort(self.sampling) else 1
        return [list(map(self._n_samples, self._samplings(cohort))) for cohort in range(cohorts)]

    def _n_samples(self, sampling: Sequence[Any]) -> int:
        doses = len(self.times) * self.periods
        if not sampling or isinstance(sampling[0], float):
            return len(sampling) * doses
        return sum(len(offsets or ()) for offsets in sampling) * doses // len(sampling)

    def _visits(self, cohort: int, period: int) -> Visits:
        key = cohort * is_per_cohort(self.sampling), period
        if key not in self._planned:
            n = len(self.times)
            lists = (per_item(sampling or [None] * n, n) for sampling in self._samplings(cohort))
            own = (each if len(each) == n else each[period * n : (period + 1) * n] for each in lists)
            self._planned[key] = plan_visits(self.times, *own)
        return self._planned[key]

    @cached_property
    def _planned(self) -> dict[tuple[int, int], Visits]:
        return {}

    def _check_doses(self) -> None:
        n_cohorts = len(self.dose_levels or self._sequences)
        if not n_cohorts or n_cohorts != len(self.cohort_sizes):
            raise InputError(
                f"The doses describe {counted(n_cohorts, 'cohort')}, but cohort_sizes has {len(self.cohort_sizes)}."
            )
        n_doses = len(self.times)
        checks.within_limit("doses", n_doses * self.periods, MAX_DOSES, "Shorten the regimen.")
        if (np.diff(self.times) <= 0).any():
            raise InputError("dose_times must increase.")
        if self.n_doses not in (1, n_doses):
            raise InputError(f"n_doses is {self.n_doses}, but the design lists {counted(n_doses, 'dose')}.")
        whole_periods = [n_doses * periods for periods in range(1, self.periods + 1) if n_doses]
        if any(len(sequence) not in whole_periods for sequence in self._sequences):
            each = " in each period" * (self.periods > 1)
            raise InputError(
                f"Each sequence in dose_escalation needs {counted(n_doses, 'dose')}{each}, one per dose time."
            )
        if self.dose_escalation and max(map(len, self._sequences)) < n_doses * self.periods:
            raise InputError(f"There are {self.periods} periods, but no sequence in dose_escalation lasts that long.")

    def _check_routes(self) -> None:
        if self.routes is None:
            return
        per_cohort = per_item(self.routes, len(self.cohort_sizes))
        if len(per_cohort) != len(self.cohort_sizes):
            raise InputError(f"routes has {counted(len(per_cohort), 'list')}, and needs one per cohort.")
        for cohort, routes in enumerate(per_cohort):
            if len(routes) not in (1, len(self.times), doses := self._n_given(cohort)):
                raise InputError(f"Cohort {cohort + 1} has {counted(doses, 'dose')}, but {len(routes)} routes.")
        if ("infusion" in self.routes_used) != (self.duration > 0):
            raise InputError('A duration above 0 and the route "infusion" go together. Give both or neither.')

    @property
    def routes_used(self) -> set[str]:
        """The routes that `routes` names."""
        return set().union(*per_item(self.routes or (), 1))

    def _check_sampling(self) -> None:
        if is_per_cohort(self.sampling) and len(self.sampling) != len(self.cohort_sizes):
            raise InputError(f"sampling has {counted(len(self.sampling), 'dict')}, and needs one per cohort.")
        doses = len(self.times) * self.periods
        for cohort, counts in enumerate(self._sample_counts):
            for sampling in filter(None, self._samplings(cohort)):
                if not isinstance(sampling[0], float) and len(sampling) not in (len(self.times), doses):
                    raise InputError(f"sampling has {counted(len(sampling), 'list')}, but there are {doses} doses.")
            if not any(counts):
                raise InputError("sampling needs at least one time.")
            checks.within_limit("samples per subject", max(counts), MAX_SAMPLES, "Sample less often.")

    def _card(self) -> Card:
        shown = range(min(len(self.cohort_sizes), Table.rows))
        cohorts = pd.DataFrame({"Cohort": range(1, len(self.cohort_sizes) + 1), "Subjects": self.cohort_sizes})
        cohorts["Dose"] = pd.Series([self.cohort_name(cohort) for cohort in shown])
        visits = pd.Series([sum(len(period.visits.time) for period in self.plan(cohort, "iv")) for cohort in shown])
        doses = {self._n_given(cohort) for cohort in range(len(self.cohort_sizes))}
        if visits.nunique() > 1:
            cohorts["Visits"] = visits.map("{:,}".format)
        facts = {
            "Periods": f"{self.periods}, each washed out and with its own clock" * (self.periods > 1),
            "Steady state": f"reached by a dose every {digits(self.dose_interval)}" * self.steady_state,
            "Infusion duration": digits(self.duration) * (self.duration > 0),
            "Visit window": f"±{percent(self.visit_window)} of the time since the dose",
            "Source": self.source,
        }
        return Card(
            "Trial design",
            f"{counted(self.n_subjects, 'subject')}, each with {'up to ' * (len(doses) > 1 or visits.nunique() > 1)}"
            f"{counted(max(doses), 'dose')} and {counted(visits.max(), 'sampling time')}.",
            facts={name: text for name, text in facts.items() if text},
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
    if model.route != "mixed" and (others := design.routes_used - {model.route}):
        raise InputError(f"The design has the route {min(others)!r}, but the model is {model.pk}. Use a mixed model.")
