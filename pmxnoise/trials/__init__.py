"""Correct a public pharmacokinetic model under differential privacy, then generate synthetic studies from it."""

from pmxnoise.privacy.backend import backend_status, disable_dp_engines, enable_dp_engines
from pmxnoise.trials.declare.covariates import Covariate
from pmxnoise.trials.declare.design import TrialDesign
from pmxnoise.trials.declare.layout import Layout
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import Prior, Priors
from pmxnoise.trials.events.reading import read_events
from pmxnoise.trials.events.roles import Roles
from pmxnoise.trials.private.auditing import Audit, audit
from pmxnoise.trials.private.calibration import calibrate
from pmxnoise.trials.private.ledger import Ledger
from pmxnoise.trials.private.rehearsal import Rehearsal
from pmxnoise.trials.release.preflight import Preflight, preflight
from pmxnoise.trials.release.release import Release
from pmxnoise.trials.steward.once import calibrate_once
from pmxnoise.trials.steward.report import Validation
from pmxnoise.trials.steward.validation import validate
from pmxnoise.trials.synthetic.generation import generate
from pmxnoise.trials.synthetic.study import SyntheticStudy

__all__ = [
    "Audit",
    "Covariate",
    "Layout",
    "Ledger",
    "Preflight",
    "Prior",
    "Priors",
    "Rehearsal",
    "Release",
    "Roles",
    "StructuralModel",
    "SyntheticStudy",
    "TrialDesign",
    "Validation",
    "audit",
    "backend_status",
    "calibrate",
    "calibrate_once",
    "disable_dp_engines",
    "enable_dp_engines",
    "generate",
    "preflight",
    "read_events",
    "validate",
]
