"""The neighbouring-studies game. It runs the audit's attack, on noise simulated with NumPy."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pmxnoise.display import Notice, at_most, counted, percent
from pmxnoise.display.explorer import Explorer, Scene, ladder, menu, slider
from pmxnoise.display.figure import Figure
from pmxnoise.lessons import charts
from pmxnoise.numerics import Floats
from pmxnoise.privacy import neighbours
from pmxnoise.privacy.backend import UNIT
from pmxnoise.privacy.budget import exact
from pmxnoise.trials.private.auditing import neighbouring_answers

_RUNS = 10_000
_MOST_FITS = 10
_STUDIES = ("without the subject", "with the subject")


class Score(NamedTuple):
    """How the best attacker does at one setting."""

    epsilon: float
    fits: int
    accuracy: float
    bound: float


def game(epsilon: float) -> Explorer:
    start = float(exact("epsilon", epsilon))
    answers = np.array([study["pk"] / UNIT for study in neighbouring_answers("simplex", False, False)])
    # Only one bin differs between the two studies, so it is all that an attacker needs to look at.
    truths = answers[:, [np.abs(answers[1] - answers[0]).argmax()]]
    rng = np.random.default_rng(0)
    noise, sides = rng.laplace(size=(2, _RUNS, _MOST_FITS)), rng.integers(0, 2, _RUNS)

    def scene(epsilon: float, fits: int, mystery: int, guess: str) -> Scene:
        releases = truths[:, None] + noise[..., :fits] / epsilon
        evidence = neighbours.evidence(releases, truths[0], truths[1])
        accuracy = float(0.5 + (np.sign(evidence[1]).mean() - np.sign(evidence[0]).mean()) / 4)
        score = Score(epsilon, fits, accuracy, float(neighbours.best_accuracy(fits * epsilon)))
        sentence = (
            f"From {counted(fits, 'release')} at ε = {epsilon:g}, the best attacker names the right study "
            f"{percent(accuracy)} of the time. A coin scores 50%, and a total ε of {fits * epsilon:g} allows "
            f"{at_most(score.bound)}."
        )
        seen, side = releases.mean(axis=2), sides[mystery]
        notice = Notice("The vertical line is a mystery release. Which study did it come from?", "info")
        if guess == _STUDIES[side]:
            notice = Notice(f"Right: it came from the study {guess}.", "good")
        elif guess in _STUDIES:
            notice = Notice(f"Wrong: it came from the study {_STUDIES[side]}.")
        return Scene(score, sentence, _figure(seen, seen[side, mystery]), [notice])

    controls = {
        "epsilon": slider("Epsilon per fit", ladder(0.1, 10), start, at_least=1e-6, at_most=1e6),
        "fits": slider("Number of fits", range(1, _MOST_FITS + 1), 1, at_least=1, at_most=_MOST_FITS),
        "mystery": slider("Mystery number", range(1, 21), 1, at_least=1, below=_RUNS),
        "guess": menu("Your guess", {name: name for name in ("not yet", *_STUDIES)}),
    }
    controls["mystery"].observe(lambda change: setattr(controls["guess"], "value", "not yet"), "value")
    return Explorer("Was this subject in the study?", scene, controls)


def _figure(seen: Floats, mystery: float) -> Figure:
    low, high = np.quantile(seen, [0.005, 0.995])
    edges = np.linspace(low, high, 46)
    rows = pd.concat(
        charts.histogram(values, edges).assign(group=name) for name, values in zip(_STUDIES, seen, strict=True)
    )
    options = {"groups": _STUDIES, "x_title": "The released sum (averaged over the fits)", "x_format": ",.4~f"}
    frames = {"rows": rows, "mark": pd.DataFrame({"at": [mystery]})}
    note = "Two simulated studies that differ by one extreme subject. The noise is simulated with NumPy."
    return Figure("Releases from two neighbouring studies", charts.histograms, frames, options, note)
