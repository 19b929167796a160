"""The one mechanism, as `calibrate` builds it."""

from fractions import Fraction

from support import PRIORS, design, model

from pmxnoise.trials.private.calibration import make_plan
from pmxnoise.trials.private.contributions import contributions, read_subjects
from pmxnoise.trials.private.mechanism import Mechanism


def mechanism_for(data, public=None, plan=None, priors=PRIORS, epsilon=1, **options):
    return Mechanism(make_plan(data, public or model(), plan or design(), priors, Fraction(str(epsilon)), **options))


def contributions_of(mechanism, data):
    return contributions(mechanism.plan, data, read_subjects(mechanism.plan, data))


def exact_answers(mechanism, data):
    return mechanism.exact(contributions_of(mechanism, data))


def many_findings(mechanism, data, runs):
    """Findings from many real OpenDP draws on one study."""
    noisy = mechanism.answer(exact_answers(mechanism, data), runs)
    return [mechanism.estimate({query: rows[run] for query, rows in noisy.items()}) for run in range(runs)]
