"""Where releases would land, for subjects who vary as declared. The noise is simulated with NumPy."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from pmxnoise.numerics import Floats
from pmxnoise.privacy.backend import UNIT
from pmxnoise.privacy.estimators import ratio_mean
from pmxnoise.privacy.histogram import Placed, clipped, histogram
from pmxnoise.privacy.populations import Axis
from pmxnoise.privacy.posterior import quick_means
from pmxnoise.trials.declare.priors import Prior
from pmxnoise.trials.release.plan import correction_axes

# Truths on a prior's scale from 0 to 1, evenly over its middle 80%, and a shuffle of them for a second axis.
TRUTHS = 0.1 + 0.8 * (np.arange(12) + 0.5) / 12
_SECOND_TRUTHS = TRUTHS[(np.arange(12) * 5 + 4) % 12]
_RUNS_PER_TRUTH = 64
_MOST_BINS = 100
# A larger study is this many simulated subjects, each standing for several.
_MOST_SIMULATED = 500


@dataclass(frozen=True)
class Setting:
    """One query of the default method: the axes of its histogram, its epsilon, and the number of subjects."""

    axes: tuple[Axis, ...]
    epsilon: float
    n_subjects: int

    @classmethod
    def of(cls, priors: Mapping[str, Prior], iiv: Mapping[str, float], epsilon: float, n_subjects: int) -> "Setting":
        return cls(tuple(correction_axes(priors, iiv, epsilon * n_subjects)), epsilon, n_subjects)


def simplex_misses(setting: Setting, truths: Floats) -> Floats:
    """For each axis (rows), by how much simulated releases miss their noise-free value. `truths` are the first's."""
    size = min(setting.n_subjects, _MOST_SIMULATED)
    people, noise = _draws()
    noise, misses = noise.reshape(len(truths), -1, _MOST_BINS), []
    for study, centres in enumerate(zip(truths, _SECOND_TRUTHS, strict=False)):
        offsets = people[study, :, :size] - people[study, :, :size].mean(axis=1, keepdims=True)
        positions = [
            clipped(centre + axis.spread * offset)
            for axis, centre, offset in zip(setting.axes, centres, offsets, strict=False)
        ]
        bins = histogram([axis.knots for axis in setting.axes], [Placed(at, np.ones(size)) for at in positions])
        exact = bins / UNIT * setting.n_subjects / size
        means = quick_means(exact, noise[study], setting.axes, 1 / setting.epsilon, setting.n_subjects)
        misses.append(means - np.mean(positions, axis=1, keepdims=True))
    return np.hstack(misses)


@lru_cache(maxsize=4096)
def simplex_errors(setting: Setting) -> tuple[float, ...]:
    """The RMS miss on each axis, as a share of the prior's width."""
    return tuple(rms(misses) for misses in simplex_misses(setting, TRUTHS))


def classic_misses(epsilon: float, n_subjects: int, truths: Floats) -> Floats:
    """The same for the classic method, whose sum and count each have this epsilon."""
    on_sum, on_count = _draws()[1][..., :20].reshape(len(truths), 2, -1).transpose(1, 0, 2) / epsilon
    truth = truths[:, None]
    return np.ravel(ratio_mean(n_subjects * truth + on_sum, n_subjects + on_count) - truth)


def rms(misses: Floats) -> float:
    return float(np.sqrt(np.mean(misses**2)))


@cache
def _draws() -> tuple[Floats, Floats]:
    """The same subjects and noise every time, so that a preview moves smoothly with its inputs."""
    rng = np.random.default_rng(0)
    people = rng.normal(size=(len(TRUTHS), 2, _MOST_SIMULATED))
    return people, rng.laplace(size=(len(TRUTHS), _RUNS_PER_TRUTH, _MOST_BINS))
