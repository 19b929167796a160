"""Take the fits' own error out of a released variability. Only public inputs and noisy values come in.

Subjects who do not differ in clearance or volume are simulated under the design, and fitted as real ones are. However
far their fits lie apart is error.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np

from pmxnoise.errors import InputError
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Priors
from pmxnoise.trials.events.timeline import order_events
from pmxnoise.trials.private.contributions import fit_subjects
from pmxnoise.trials.release.findings import Findings
from pmxnoise.trials.release.plan import VARYING, Plan, cv_of, log_variance
from pmxnoise.trials.synthetic.generation import generate

# Dense sampling leaves little error, so a long design needs few subjects.
_MOST_SUBJECTS, _MOST_ROWS = 150, 3000
# The error changes slowly with the log factors. Rounding them lets previews share a simulation.
_STEP = 0.25


def without_fit_error(plan: Plan, found: Findings) -> Findings:
    """The findings, with each CV lowered by the error that the design gives a fit.

    A study may be sampled better than its design says, so this never takes a CV below the declared one.
    """
    declared = plan.model.iiv
    raised = {name: cv for name, cv in found.variability.items() if cv > declared.get(name, 0)}
    if not raised:
        return found
    logs = {name: math.log(correction.factor) for name, correction in found.corrections.items()}
    factors = (math.exp(_STEP * round(logs.get(name, 0) / _STEP)) for name in ("pk", "volume"))
    errors = _error_variances(plan.model, plan.design, replace(plan.priors, pd=None), *factors)
    lowered = {
        name: max(cv_of(log_variance(cv) - errors.get(name, 0)), declared.get(name, 0)) for name, cv in raised.items()
    }
    return replace(found, variability={**found.variability, **lowered})


@lru_cache(maxsize=256)
def _error_variances(
    model: StructuralModel, design: TrialDesign, priors: Priors, clearance: float, volume: float
) -> dict[str, float]:
    """The variance of the fitted logs by ``"cl"`` and ``"v"``, where the model is wrong by these factors."""
    model, design = replace(model, allometry=None), replace(design, dose_per=None)
    alike = dict.fromkeys(model.iiv.keys() & {"cl", "v", "f"}, 0)
    size = min(_MOST_ROWS // design.size(design.highest_cohort, endpoints=1), _MOST_SUBJECTS)
    try:
        study = generate(model.corrected(clearance, volume=volume, iiv=alike), design, size, seed=0)
    except InputError:
        # The design is too long, or cannot be simulated, as under a mixed model without routes.
        return {}
    events = order_events(study.data, study.roles, model.dosing(design.duration))
    fits = fit_subjects(model.subjects(study.data, events), model, priors)
    variances = {}
    for name, prior in priors.released.items():
        logs, known = fits[name]
        if known.any():
            inside = np.clip(logs, *np.log(prior.range))[known > 0]
            variances[VARYING[name]] = float(np.cov(inside, aweights=known[known > 0], ddof=0))
    return variances
