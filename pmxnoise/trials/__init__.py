"""Correct a public pharmacokinetic model under differential privacy, then generate synthetic studies from it."""

from pmxnoise.privacy.backend import backend_status, disable_dp_engines, enable_dp_engines
from pmxnoise.trials.auditing import Audit, audit
from pmxnoise.trials.calibration import calibrate
from pmxnoise.trials.covariates import Covariate
from pmxnoise.trials.design import TrialDesign
from pmxnoise.trials.generation import generate
from pmxnoise.trials.ledger import Ledger
from pmxnoise.trials.model import StructuralModel
from pmxnoise.trials.planning import Preflight, preflight
from pmxnoise.trials.priors import Prior, Priors
from pmxnoise.trials.reading import read_events
from pmxnoise.trials.release import Release
from pmxnoise.trials.roles import Roles
from pmxnoise.trials.synthetic import SyntheticStudy
from pmxnoise.trials.validation import Validation, validate

__all__ = [
    "Audit",
    "Covariate",
    "Ledger",
    "Preflight",
    "Prior",
    "Priors",
    "Release",
    "Roles",
    "StructuralModel",
    "SyntheticStudy",
    "TrialDesign",
    "Validation",
    "audit",
    "backend_status",
    "calibrate",
    "disable_dp_engines",
    "enable_dp_engines",
    "generate",
    "preflight",
    "read_events",
    "validate",
]
