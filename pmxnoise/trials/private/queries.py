"""The only functions of the data that leave a study.

Every exact answer is a `histogram`, or a part of one, so adding or removing a subject moves it by at most `UNIT`.
The argument is in docs/privacy.md.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pmxnoise.numerics import Floats, Ints
from pmxnoise.privacy.histogram import Placed, histogram
from pmxnoise.privacy.populations import Axis, axes_for
from pmxnoise.trials.declare.covariates import Covariate, Distribution
from pmxnoise.trials.declare.priors import Prior
from pmxnoise.trials.private.contributions import Contributions
from pmxnoise.trials.private.fit_error import without_fit_error
from pmxnoise.trials.release import findings
from pmxnoise.trials.release.findings import Findings
from pmxnoise.trials.release.plan import COUNT, Plan, correction_axes, covariate_query

# A covariate's public range is taken to span about six standard deviations.
COVARIATE_SPREAD = 1 / 6


@dataclass(frozen=True)
class Query(ABC):
    """One question to a study. Its size, and so all that it asks, depends on the plan alone."""

    plan: Plan
    name: str

    @property
    def epsilon(self) -> float | None:
        """Its share of the budget; None without noise."""
        return self.plan.shares[self.name]

    @property
    def scale(self) -> float:
        """The scale of the Laplace noise on each value, in subjects."""
        return 1 / self.epsilon if self.epsilon else 0.0

    @property
    def information(self) -> float:
        return self.plan.design.n_subjects * (self.epsilon or math.inf)

    @property
    @abstractmethod
    def size(self) -> int:
        """How many values it releases."""

    @abstractmethod
    def exact(self, study: Contributions) -> Ints:
        """The un-noised answer, in which one subject counts as `UNIT`."""

    @abstractmethod
    def estimate(self, noisy: Mapping[str, Floats]) -> Findings:
        """What its answer says, given the noisy answers of all queries by name."""


class _OnKnots(Query):
    """A subject spreads one unit over the knots nearest to them."""

    @property
    @abstractmethod
    def axes(self) -> dict[str, Axis]:
        """The histogram's axes, by the contribution that each one holds."""

    @property
    def size(self) -> int:
        return math.prod(axis.knots + 1 for axis in self.axes.values())

    def exact(self, study: Contributions) -> Ints:
        return histogram([axis.knots for axis in self.axes.values()], [study.places[name] for name in self.axes])


@dataclass(frozen=True)
class Corrections(_OnKnots):
    """Clearance and volume together, or the effect."""

    quantities: tuple[str, ...]

    @property
    def priors(self) -> dict[str, Prior]:
        return {name: prior for name, prior in self.plan.priors.released.items() if name in self.quantities}

    @property
    def axes(self) -> dict[str, Axis]:
        axes = correction_axes(self.priors, self.plan.model.iiv, self.information)
        return dict(zip(self.quantities, axes, strict=True))

    def estimate(self, noisy: Mapping[str, Floats]) -> Findings:
        found = findings.of_corrections(self.plan, self.priors, list(self.axes.values()), noisy[self.name], self.scale)
        return without_fit_error(self.plan, found)


@dataclass(frozen=True)
class Continuous(_OnKnots):
    """A continuous covariate."""

    column: str

    @property
    def axes(self) -> dict[str, Axis]:
        return {self.name: axes_for([COVARIATE_SPREAD], self.information)[0]}

    def estimate(self, noisy: Mapping[str, Floats]) -> Findings:
        return findings.of_continuous(self.plan, self.column, [self.axes[self.name]], noisy[self.name], self.scale)


@dataclass(frozen=True)
class Levels(Query):
    """A categorical covariate: a subject adds 1 to their level's bin, or to a last bin for anything else."""

    column: str

    @property
    def levels(self) -> tuple[object, ...]:
        return tuple(self.plan.covariates[self.column].levels or ())

    @property
    def size(self) -> int:
        return len(self.levels) + 1

    def exact(self, study: Contributions) -> Ints:
        return histogram([len(self.levels)], [study.places[self.name]])[: self.size]

    def estimate(self, noisy: Mapping[str, Floats]) -> Findings:
        return findings.of_levels(self.plan, self.column, noisy[self.name], self.scale)


class ClassicLevels(Levels):
    """As published: no last bin, and proportions straight from the noisy counts."""

    @property
    def size(self) -> int:
        return len(self.levels)

    def estimate(self, noisy: Mapping[str, Floats]) -> Findings:
        distribution = Distribution.of_counts(self.levels, noisy[self.name])
        return Findings(float(noisy[COUNT][0]), distributions={self.column: distribution})


class ClassicCount(Query):
    """A subject adds 1."""

    size = 1

    def exact(self, study: Contributions) -> Ints:
        return histogram([1], [Placed(np.zeros(study.n_subjects), np.ones(study.n_subjects))])[:1]

    def estimate(self, noisy: Mapping[str, Floats]) -> Findings:
        return findings.of_classic_count(self.plan, float(noisy[COUNT][0]), self.scale)


@dataclass(frozen=True)
class ClassicSum(Query):
    """A subject adds their clipped position. One without a value is counted all the same, so they add a half."""

    quantity: str
    scaled_by: Prior | Covariate
    size = 1

    def exact(self, study: Contributions) -> Ints:
        _, upper, unknown = histogram([2], [study.places[self.name]])
        return np.array([upper + unknown // 2])

    def estimate(self, noisy: Mapping[str, Floats]) -> Findings:
        total, count = float(noisy[self.name][0]), float(noisy[COUNT][0])
        return findings.of_classic_sum(self.quantity, self.scaled_by, total, count, self.scale)


def queries_of(plan: Plan) -> list[Query]:
    """The queries, in the order of the plan's shares."""
    return _classic_queries(plan) if plan.method.asks_count else _simplex_queries(plan)


def _simplex_queries(plan: Plan) -> list[Query]:
    quantities = {"pk": ("pk", "volume"), "pd": ("pd",)}
    queries: list[Query] = [Corrections(plan, name, quantities[name]) for name in plan.priors.declared]
    for column, covariate in plan.budgeted.items():
        queries.append((Levels if covariate.levels else Continuous)(plan, covariate_query(column), column))
    return queries


def _classic_queries(plan: Plan) -> list[Query]:
    queries: list[Query] = [ClassicCount(plan, COUNT)]
    queries += [ClassicSum(plan, name, name, prior) for name, prior in plan.priors.declared.items()]
    for column, covariate in plan.budgeted.items():
        name = covariate_query(column)
        queries.append(
            ClassicLevels(plan, name, column) if covariate.levels else ClassicSum(plan, name, column, covariate)
        )
    return queries
