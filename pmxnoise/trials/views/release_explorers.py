"""Live views of the trials engine. None of them reads data or spends anything."""

from dataclasses import replace

import numpy as np

from pmxnoise.display import Notice, counted, digits, off_by
from pmxnoise.display.explorer import Explorer, Scene, ladder, slider
from pmxnoise.trials.declare.priors import Prior, Priors
from pmxnoise.trials.events.timeline import MAX_ROWS
from pmxnoise.trials.release.preflight import NOTHING, preflight
from pmxnoise.trials.release.release import Release
from pmxnoise.trials.release.simulation import rms
from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.views import release_figures

_FACTORS = (1 / 4, 1 / 3, 0.4, 1 / 2, 2 / 3, 0.8, 1, 1.25, 1.5, 2, 2.5, 3, 4)
_FOLDS = (2, 4, 9, 16, 25, 36, 64, 100, 256)


@VIEWS.register
def explore_priors(priors: Priors, epsilon: float, n_subjects: int) -> Explorer:
    start = preflight(priors, epsilon, n_subjects)
    name, declared = next(iter(priors.declared.items()))
    centre = float(declared.factor(0.5))
    reach = max(*_FOLDS, declared.fold) ** 0.5

    def scene(epsilon: float, n_subjects: int, fold: float, truth: float) -> Scene:
        prior = declared
        if fold != declared.fold:
            prior = Prior((centre / fold**0.5, centre * fold**0.5), f"{declared.source}; width changed while exploring")
        outlook = preflight(replace(priors, **{name: prior}), epsilon, n_subjects)
        landed = {choice: outlook.landings(choice, truth) for choice in ("simplex", "classic", NOTHING)}
        off = {choice: off_by(np.exp(rms(np.log(factors / truth)))) for choice, factors in landed.items()}
        sentence = (
            f"At this truth, a release is typically off by {off['simplex']} with the default method and by "
            f"{off['classic']} with the classic one. Spending nothing is off by {off[NOTHING]}."
        )
        notices = [outlook.notice()]
        if not prior.range[0] <= truth <= prior.range[1]:
            notices = [Notice("The truth is outside the prior, so no epsilon can reach it.", "danger")]
        ticks = release_figures.factor_ticks(
            min(centre / reach, prior.range[0], truth), max(centre * reach, prior.range[1], truth)
        )
        return Scene(outlook, sentence, release_figures.landings(prior, landed, truth, ticks), notices)

    truths = [centre * factor for factor in _FACTORS]
    controls = {
        "epsilon": slider("Epsilon", ladder(0.01, 10), start.epsilon, at_least=1e-6, at_most=1e6),
        "n_subjects": slider("Subjects", ladder(4, 2000), start.n_subjects, whole=True, at_least=1, at_most=1e9),
        "fold": slider("Prior width (fold)", _FOLDS, declared.fold, above=1, at_most=1e18),
        "truth": slider("True factor", truths, float(declared.factor(0.25)), at_least=1e-9, at_most=1e9),
    }
    return Explorer("What will this epsilon buy?", scene, controls)


@VIEWS.register
def explore_release(release: Release) -> Explorer:
    design = release.design
    # A slider must stay quick, so it stops well short of the limit on generation.
    most = max(min(1000, MAX_ROWS // 100 // (len(design.visits.time) + len(design.times))), 2)
    drawn: set[tuple[int, int]] = set()

    def scene(n_subjects: int, seed: int) -> Scene:
        study = release.generate(n_subjects, seed)
        drawn.add((n_subjects, seed))
        spent = (
            "nothing"
            if release.accounting["mechanism"].ne("laplace").all()
            else f"ε = {digits(release.epsilon or 0, 6)}"
        )
        sentence = (
            f"This is draw number {len(drawn)}: {counted(n_subjects, 'subject')} from seed {seed}. "
            "Generation reads the release, and never the study."
        )
        budget = Notice(f"Budget spent: {spent} before the first draw, and still {spent} now.", "good")
        return Scene(study, sentence, study.plot(), [budget, *release.notices()])

    sizes = [size for size in ladder(2, most) if size % 1 == 0]
    controls = {
        "n_subjects": slider(
            "Subjects", sizes, min(design.n_subjects, most), whole=True, at_least=1, at_most=10 * most
        ),
        "seed": slider("Seed", range(1, 51), 1, at_least=0, at_most=1e15),
    }
    return Explorer("What do more synthetic studies cost?", scene, controls)
