"""Fit each subject's clearance and volume to their own concentrations.

All subjects are worked on at once, but nothing passes between them: every sum runs over one subject's samples, and
everyone takes the same fixed number of steps. So a subject's fit is the same, to the last bit, in any study.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.events.rows import PK
from pmxnoise.trials.kinetics import curves
from pmxnoise.trials.kinetics.schedule import Schedule
from pmxnoise.trials.kinetics.subjects import Subjects

# The rows of a fit: the logs of the factors on clearance, volume and absorption rate.
CLEARANCE, VOLUME, ABSORPTION = range(3)
_PRIOR_SD = np.array([[2.5], [2.5], [0.7]])
_DEGREES_OF_FREEDOM = 4
_LEAST_RESIDUAL_SD = 0.05

# For each step, how far off a sample may be before it starts to count as an outlier: at first, all of them are far.
_TOLERANCES = (3.0, 1.5, 0.8, 0.4, 0.2, 0.0, 0.0, 0.0)
# Absorption waits until elimination is about right, or the two rates could swap places.
_STEPS_WITHOUT_ABSORPTION = 3
_LONGEST_STEP = 1.5
_NUDGE = 1e-4
_STEEPEST = 1e3
# A prediction this far below a measurement is zero, give or take rounding.
_NO_DRUG = 1e-12

# A subject counts in full up to the first standard error of a log factor, and not at all from the second.
_CLEARANCE_ERRORS = (0.5, 1.6)
_VOLUME_ERRORS = (0.3, 0.5)
# Standard errors: below the first, a factor needs no second look; with both above the second, volume is held.
_SURE, _TOLD_APART = 0.2, 0.3
# A loss of log posterior density.
_RULED_OUT = 3.0


class Fit(NamedTuple):
    """The log of each subject's factor, and how far it is `known`: from 0 if their rows say nothing, to 1."""

    log_factor: Floats
    known: Floats


def fit_kinetics(
    subjects: Subjects, model: StructuralModel, start: tuple[float, float], min_observations: int
) -> tuple[Fit, Fit]:
    """Each subject's clearance and volume, as factors on the model's. `start` is a public guess at their logs.

    A subject whose samples cannot tell the two apart, as with troughs alone, keeps the public volume.
    """
    records = subjects.events.records
    has_limit = records.is_observation & records.censored & (records.limit > 0)
    wanted = (records.endpoint == PK) & (records.is_measured & (records.value > 0) | has_limit)
    enough = np.bincount(records.subject[wanted], minlength=records.n_subjects) >= min_observations

    def profiles_of(chosen: Mask) -> _Profiles:
        rows = wanted.copy()
        rows[wanted] = chosen[records.subject[wanted]]
        return _Profiles.of(subjects, model, rows)

    with np.errstate(all="ignore"):
        logs, errors, misfit = profiles_of(enough).fit(*start)
        # An early sample alone tells volume and little else. That subject is in no doubt.
        doubtful = enough & (errors[VOLUME] > np.maximum(_SURE, errors[CLEARANCE] / 2))
        held = np.zeros_like(doubtful)
        if doubtful.any():
            profiles = profiles_of(doubtful)
            held_logs, held_errors, held_misfit = profiles.fit(start[CLEARANCE], 0.0, free_volume=False)
            # Chance can move a fit to where the samples seem to tell more. So unless they rule out the public volume,
            # they must be able to tell the two apart there as well.
            plausible = doubtful & (held_misfit - misfit < _RULED_OUT)
            errors = np.where(plausible, np.maximum(errors, profiles.errors(held_logs)), errors)
            held = plausible & (errors[CLEARANCE] > _TOLD_APART) & (errors[VOLUME] > _TOLD_APART)
            logs, errors = np.where(held, (held_logs, held_errors), (logs, errors))
        vague = enough & ~held & (errors[CLEARANCE] > _SURE)
        if vague.any():
            fair = _fair_error(profiles_of(vague), logs, errors[CLEARANCE], start[CLEARANCE])
            errors[CLEARANCE] = np.where(vague, fair, errors[CLEARANCE])
    return (
        Fit(logs[CLEARANCE], _known(errors[CLEARANCE], *_CLEARANCE_ERRORS)),
        Fit(logs[VOLUME], _known(errors[VOLUME], *_VOLUME_ERRORS)),
    )


def _fair_error(profiles: "_Profiles", logs: Floats, error: Floats, start: float) -> Floats:
    """The error of clearance by which a subject is weighted.

    A curve that falls by chance seems to tell clearance well, and a flat one does not, so weights from the fit would
    favour high values. Unless the samples rule it out, they are judged at the starting clearance instead.
    """
    at_start = profiles.errors(np.vstack([np.full_like(error, start), logs[VOLUME:]]))[CLEARANCE]
    # In standard errors of clearance itself, which chance moves as far up as down.
    rise = -np.expm1(start - logs[CLEARANCE]) / error
    judged = [np.minimum(error, at_start), np.maximum(error, at_start)]
    return np.asarray(np.select([rise < 0, rise**2 / 2 < _RULED_OUT], judged, error))


def _known(error: Floats, fully: float, not_at_all: float) -> Floats:
    return np.where(error < not_at_all, np.minimum((not_at_all - error) / (not_at_all - fully), 1), 0)


@dataclass(frozen=True)
class _Profiles:
    """The samples to fit. `side` is -1 for a value known only to lie below `log_observed`, and 1 for one above it."""

    subjects: Subjects
    model: StructuralModel
    schedule: Schedule
    log_observed: Floats
    censored: Ints
    side: Floats

    @classmethod
    def of(cls, subjects: Subjects, model: StructuralModel, wanted: Mask) -> "_Profiles":
        schedule, places = subjects.schedule(wanted)
        records, rows = subjects.events.records, subjects.events.rows[places]
        censored = np.flatnonzero(records.censored[rows])
        observed = np.where(records.censored[rows], records.limit[rows], records.value[rows])
        side = np.where(records.is_below[rows[censored]], -1.0, 1.0)
        return cls(subjects, model, schedule, np.log(observed), censored, side)

    @property
    def residual_sd(self) -> float:
        return max(float(np.sqrt(np.log1p(self.model.residual_cv**2))), _LEAST_RESIDUAL_SD)

    def fit(self, clearance: float, volume: float, free_volume: bool = True) -> tuple[Floats, Floats, Floats]:
        """The most probable logs, their standard errors and minus their log posterior, by Gauss-Newton steps."""
        centre = np.array([[clearance], [volume], [0.0]])
        logs = np.repeat(centre, self.subjects.events.records.n_subjects, axis=1)
        for number, tolerance in enumerate(_TOLERANCES):
            free = self._free(free_volume, absorption=free_volume and number >= _STEPS_WITHOUT_ABSORPTION)
            residuals, slopes = self._linearised(logs, free)
            surprise = (residuals / max(tolerance, self.residual_sd)) ** 2
            weights = (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + surprise) / self.residual_sd**2
            pull = np.array([self._summed(weights * residuals * slope) for slope in slopes])
            pull -= ((logs - centre) / _PRIOR_SD**2)[free]
            covariance = self._covariance(slopes, weights, free)
            step = np.nan_to_num(sum(covariance[:, column] * pull[column] for column in range(len(free))))
            logs[free] += step / np.maximum(np.abs(step).max(axis=0) / _LONGEST_STEP, 1)
        misfit = self._summed((_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(surprise / _DEGREES_OF_FREEDOM))
        return logs, self._errors(slopes, free), misfit + sum(((logs - centre) / _PRIOR_SD) ** 2 / 2)

    def errors(self, logs: Floats) -> Floats:
        """The standard errors that a fit of all three would have here."""
        free = self._free(volume=True, absorption=True)
        return self._errors(self._linearised(logs, free)[1], free)

    def _free(self, volume: bool, absorption: bool) -> list[int]:
        return [CLEARANCE, *[VOLUME] * volume, *[ABSORPTION] * (absorption and "ka" in self.model.typical)]

    def _errors(self, slopes: list[Floats], free: list[int]) -> Floats:
        """What samples at these times can tell, however well this subject's happen to agree."""
        information = (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + 3) / self.residual_sd**2
        errors = np.full((len(_PRIOR_SD), self.subjects.events.records.n_subjects), np.inf)
        errors[free] = np.sqrt(np.diagonal(self._covariance(slopes, information, free)).T)
        return errors

    def _linearised(self, logs: Floats, free: list[int]) -> tuple[Floats, list[Floats]]:
        """Observed minus predicted log concentration, and the prediction's slope in each free log."""
        predicted = self._log_predicted(logs)
        has_drug = predicted - self.log_observed > np.log(_NO_DRUG)
        slopes: list[Floats] = []
        for row in free:
            if row == VOLUME and "q" not in self.model.typical:
                # In one compartment, clearance and volume together only scale the curve.
                slopes.append(-1 - slopes[CLEARANCE])
            else:
                nudged = logs + _NUDGE * (np.arange(len(logs)) == row)[:, None]
                slopes.append(np.clip((self._log_predicted(nudged) - predicted) / _NUDGE, -_STEEPEST, _STEEPEST))
        residuals = np.where(has_drug, self.log_observed - predicted, 0)
        slopes = [np.where(has_drug, slope, 0) for slope in slopes]
        residuals[self.censored], steepness = self._beyond_limit(residuals[self.censored])
        for slope in slopes:
            slope[self.censored] *= steepness
        return residuals, slopes

    def _beyond_limit(self, residuals: Floats) -> tuple[Floats, Floats]:
        """For censored samples: the residual that is as unlikely as being beyond the limit, and its derivative."""
        z = np.minimum(-self.side * residuals / self.residual_sd, 8)
        log_chance = log_ndtr(z)
        deviance = np.sqrt(-2 * log_chance)
        steepness = np.exp(-z * z / 2 - log_chance) / np.sqrt(2 * np.pi) / deviance
        return self.side * deviance * self.residual_sd, steepness

    def _log_predicted(self, logs: Floats) -> Floats:
        parameters = self.subjects.scaled(*np.exp(logs))
        return np.log(np.maximum(curves.concentration(self.schedule, parameters), 1e-300))

    def _summed(self, values: Floats) -> Floats:
        """Each subject's sum, added up in the order of their own samples."""
        return np.bincount(self.schedule.samples.subject, values, self.subjects.events.records.n_subjects).astype(float)

    def _covariance(self, slopes: list[Floats], weights: Floats | float, free: list[int]) -> Floats:
        precision = np.empty((len(free), len(free), self.subjects.events.records.n_subjects))
        for row, slope in enumerate(slopes):
            weighted = weights * slope
            for column in range(row + 1):
                precision[row, column] = precision[column, row] = self._summed(weighted * slopes[column])
            precision[row, row] += _PRIOR_SD[free[row]] ** -2
        return _inverted(precision)


def _inverted(matrices: Floats) -> Floats:
    """Gauss-Jordan on the first two axes. Unlike LAPACK, it cannot raise because of one subject's matrix."""
    size = len(matrices)
    both = np.concatenate([matrices, np.broadcast_to(np.eye(size)[..., None], matrices.shape)], axis=1)
    for pivot in range(size):
        row = both[pivot] / both[pivot, pivot]
        both = both - both[:, pivot, None] * row
        both[pivot] = row
    return both[:, size:]
