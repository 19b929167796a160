"""Privacy against accuracy for a whole study, rehearsed on the public theophylline data."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from pmxnoise import checks, datasets, trials
from pmxnoise.display import at_most, counted, digits, percent
from pmxnoise.display.explorer import Explorer, Scene, button, ladder, slider
from pmxnoise.display.figure import Figure
from pmxnoise.lessons import attacker
from pmxnoise.lessons.pictures import layouts
from pmxnoise.numerics import Floats
from pmxnoise.privacy.neighbours import best_accuracy
from pmxnoise.privacy.populations import axes_for
from pmxnoise.trials.private.queries import COVARIATE_SPREAD
from pmxnoise.trials.release.simulation import Setting, simplex_errors

_SOURCE = "an example"
_SUBJECTS, _WEIGHTS = 12, (40, 120)
MODEL = trials.StructuralModel("1cmt_oral", {"cl": 6, "v": 70, "ka": 1.5}, _SOURCE, residual_cv=0.1)
DESIGN = trials.TrialDesign(
    dose_levels=[320], cohort_sizes=[_SUBJECTS], sampling=[0, 0.5, 1, 2, 4, 7, 12, 24], source=_SOURCE
)
PRIORS = trials.Priors(pk=trials.Prior((1 / 4, 4), _SOURCE))
COVARIATES = {"WT": trials.Covariate(range=_WEIGHTS, source=_SOURCE)}

# The same synthetic subjects are drawn every time, close to their model, so that only the noise moves the curves.
_TYPICAL_SAMPLE = 7
_QUANTITIES = ("clearance", "volume", "weight")
_EPSILONS = ladder(0.1, 10)
_SIZES = (12, 24, 36, 48, 60, 96, 120, 180, 240, 360, 600)
_EPSILON_BOUNDS, _SIZE_BOUNDS = {"at_least": 0.01, "at_most": 20.0}, {"at_least": 2, "at_most": 2000}
# Accuracy follows subjects times epsilon, so the frontier is interpolated between this many such products to a decade.
_NODES_PER_DECADE, _SIMULATED_SUBJECTS = 3, 60
_TITLE = "A simulation on the public theophylline study: nothing is spent"
_NOTE = (
    "A larger study repeats its 12 subjects. What the curve leaves of ε buys the mean weight.\n"
    "Bars are typical errors, and dots are this draw's."
)


class Tradeoff(NamedTuple):
    """A setting, and both sides of it.

    Attributes
    ----------
    split : dict
        The budget's weights, as `calibrate` takes them.
    errors, drawn : dict
        How far ``clearance``, ``volume`` and mean ``weight`` are off, typically and in this draw. 0.2 is a factor
        of 1.2 either way.
    attacker, bound : float
        How often the best attacker tells whether a subject took part, and the most that epsilon allows.
    """

    epsilon: float
    n_subjects: int
    split: dict[str, float]
    errors: dict[str, float]
    drawn: dict[str, float]
    attacker: float
    bound: float


def explore(epsilon: float, n_subjects: int) -> Explorer:
    epsilon = checks.number("epsilon", epsilon, **_EPSILON_BOUNDS)
    n_subjects = checks.whole("n_subjects", n_subjects, **_SIZE_BOUNDS)
    again = button("Draw again", lambda: None)
    controls = {
        "epsilon": slider("Epsilon", _EPSILONS, epsilon, whole=False, **_EPSILON_BOUNDS),
        "n_subjects": slider("Subjects", _SIZES, n_subjects, whole=True, **_SIZE_BOUNDS),
        "kinetics": slider("Curve's % of ε", [5, *range(10, 75, 10), 80, 90, 95], 75, at_least=1, at_most=99),
        "again": again,
    }

    def scene(epsilon: float, n_subjects: int, kinetics: float) -> Scene:
        return _scene(epsilon, n_subjects, kinetics / 100, seed=again.value)

    return Explorer("What does privacy cost, and what does accuracy give away?", scene, controls)


def _scene(epsilon: float, n_subjects: int, share: float, seed: int) -> Scene:
    preview = _preview(epsilon, n_subjects, share, seed)
    drawn = np.expm1(np.abs(np.log(_released(preview) / _noise_free(n_subjects))))
    typical = *np.expm1(_curve_errors(epsilon * share, n_subjects)), _weight_error(n_subjects * epsilon * (1 - share))
    errors = pd.DataFrame({"quantity": _QUANTITIES, "typical": typical, "drawn": drawn})
    success, bound = _success(epsilon, share), float(best_accuracy(epsilon))
    frontier = pd.DataFrame(
        [
            (each, _success(each, share), typical[0] if each == epsilon else _on_frontier(n_subjects * each * share))
            for each in sorted({*_EPSILONS, epsilon})
        ],
        columns=["epsilon", "risk", "loss"],
    )
    frontier["_is_current"] = frontier["epsilon"] == epsilon
    frontier["_label"] = f"ε = {digits(epsilon)}"
    frames = {
        "curves": pd.concat(
            [_real_curves(), _curves(preview.generate(_SUBJECTS, seed=_TYPICAL_SAMPLE).data, "synthetic")]
        ),
        "errors": errors.assign(_text=errors["typical"].map(_rounded)),
        "attack": pd.DataFrame({"success": [success], "bound": bound}),
        "frontier": frontier,
    }
    sentence = (
        f"With {counted(n_subjects, 'subject')}, clearance is typically off by {_rounded(typical[0])}. "
        f"The best attacker tells whether someone took part {percent(success)} of the time: a coin gets 50%, and "
        f"ε = {digits(epsilon)} allows {at_most(bound)}."
    )
    by_name = (dict(zip(_QUANTITIES, map(float, each), strict=True)) for each in (typical, drawn))
    value = Tradeoff(epsilon, n_subjects, _split(share), next(by_name), next(by_name), success, bound)
    return Scene(value, sentence, Figure(_TITLE, layouts.study, frames, note=_NOTE))


def _rounded(share: float) -> str:
    return percent(round(share, 2) if share >= 0.1 else share)


@cache
def _rehearsal() -> trials.Rehearsal:
    study = datasets.theophylline()
    return trials.Rehearsal(study, MODEL, DESIGN, PRIORS, covariates=COVARIATES, public_source=True)


def _split(share: float) -> dict[str, float]:
    return {"pk": share, "WT": 1 - share}


@lru_cache(maxsize=256)
def _preview(epsilon: float, n_subjects: int, share: float, seed: int) -> trials.Release:
    """Kept, because a slider is dragged to and fro."""
    return _rehearsal().preview(epsilon, n_subjects, split=_split(share), seed=seed)


def _released(release: trials.Release) -> Floats:
    corrections = release.corrections
    return np.array([corrections["pk"].factor, corrections["volume"].factor, release.covariates["WT"].mean])


@lru_cache(maxsize=64)
def _noise_free(n_subjects: int) -> Floats:
    return _released(_rehearsal().preview(None, n_subjects))


@cache
def _real_curves() -> pd.DataFrame:
    return _curves(datasets.theophylline(), "real")


def _curves(study: pd.DataFrame, name: str) -> pd.DataFrame:
    samples = study[study["EVID"] == 0]
    rows = {"_subject": samples["ID"], "time": samples["TIME"], "concentration": samples["DV"]}
    return pd.DataFrame({"study": name, **rows})


@lru_cache(maxsize=1024)
def _success(epsilon: float, share: float) -> float:
    return attacker.accuracy([epsilon * share, epsilon * (1 - share)])


def _curve_errors(epsilon: float, n_subjects: int) -> Floats:
    """The RMS errors of log clearance and log volume, when their query gets this epsilon."""
    fold_errors = trials.preflight(PRIORS, epsilon, n_subjects, model=MODEL).fold_errors
    return np.log([fold_errors["pk"], fold_errors["volume"]])


def _on_frontier(information: float) -> float:
    return math.expm1(_interpolated(_clearance_error, information))


def _weight_error(information: float) -> float:
    low, high = _WEIGHTS
    return float(_interpolated(_covariate_error, information) * (high - low) / _noise_free(_SUBJECTS)[-1])


def _interpolated(at_node: Callable[[int], float], information: float) -> float:
    place = _NODES_PER_DECADE * math.log10(information)
    below = math.floor(place)
    return math.pow(at_node(below), below + 1 - place) * math.pow(at_node(below + 1), place - below)


def _epsilon_at(node: int) -> float:
    return math.pow(10, node / _NODES_PER_DECADE) / _SIMULATED_SUBJECTS


@cache
def _clearance_error(node: int) -> float:
    return float(_curve_errors(_epsilon_at(node), _SIMULATED_SUBJECTS)[0])


@cache
def _covariate_error(node: int) -> float:
    """As a share of the covariate's range."""
    epsilon = _epsilon_at(node)
    axes = axes_for([COVARIATE_SPREAD], epsilon * _SIMULATED_SUBJECTS)
    return simplex_errors(Setting(tuple(axes), epsilon, _SIMULATED_SUBJECTS))[0]
