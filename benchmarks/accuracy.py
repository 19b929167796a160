"""How close releases come to their noise-free value, through the one mechanism and with real OpenDP noise.

The studies are drawn afresh on every run. An argument sets the number of studies per row.
"""

import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy.special import exprel

from benchmarks import workloads as w
from benchmarks.workloads import report
from pmxnoise import trials
from pmxnoise.privacy.backend import UNIT
from pmxnoise.trials.private.calibration import make_plan
from pmxnoise.trials.private.contributions import contributions, read_subjects
from pmxnoise.trials.private.mechanism import Mechanism

DESIGN = replace(w.DESIGN, n_doses=1, sampling=w.RICH)
PRIOR = w.PRIORS.pk
RUNS_PER_STUDY = 4
RNG = np.random.default_rng()


def simulated(shape, subjects, clearance, volume):
    iiv = {"cl": 0.6, "v": 0.4} if shape == "twice the spread" else None
    slow = round(subjects / 5) if shape == "a fifth slow" else 0
    data = trials.generate(w.MODEL.corrected(clearance, volume=volume, iiv=iiv), DESIGN, subjects).data
    if slow:
        others = trials.generate(w.MODEL.corrected(clearance / 4, volume=volume), DESIGN, subjects).data
        data["DV"] = data["DV"].where(data["ID"] > slow, others["DV"])
    return data


def releases(shape, subjects, epsilon, studies, volume=None, method="simplex"):
    """Pairs of noise-free and noisy findings, for truths spread evenly over the middle 80% of the prior."""
    truths = PRIOR.factor(0.1 + 0.8 * (np.arange(studies) + RNG.random(studies)) / studies)
    # The classic method cannot correct volume, so it gets the right one.
    volumes = RNG.permutation(truths) if method == "simplex" else np.ones(studies)
    arguments = w.MODEL, replace(DESIGN, cohort_sizes=[subjects]), trials.Priors(PRIOR, volume=volume)
    for clearance, true_volume in zip(truths, volumes, strict=True):
        data = simulated(shape, subjects, clearance, true_volume)
        exact, noisy = (Mechanism(make_plan(data, *arguments, spent, method=method)) for spent in (None, epsilon))
        study = contributions(exact.plan, data, read_subjects(exact.plan, data))
        truth = exact.estimate({query: bins / UNIT for query, bins in exact.exact(study).items()})
        answers = noisy.answer(noisy.exact(study), RUNS_PER_STUDY)
        for run in range(RUNS_PER_STUDY):
            yield truth, noisy.estimate({query: rows[run] for query, rows in answers.items()})


def error(pairs, name="pk"):
    return rms([np.log(found.corrections[name].factor / truth.corrections[name].factor) for truth, found in pairs])


def coverage(pairs, name="pk"):
    ends = np.array([found.corrections[name].interval for _, found in pairs])
    truths = np.array([truth.corrections[name].factor for truth, _ in pairs])
    return float(np.mean((ends[:, 0] <= truths) & (truths <= ends[:, 1])))


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def two_knot_error(pairs, subjects, epsilon):
    """The error of 0.1.0 on the same studies: the posterior mean from noisy sums of u and 1 - u."""
    truth = np.repeat([PRIOR.position(np.log(exact.corrections["pk"].factor)) for exact, _ in pairs], 5)[:, None]
    sums = subjects * epsilon * np.array([truth, 1 - truth])
    a, b = np.maximum(sums + RNG.laplace(size=sums.shape), 0)
    m = (np.arange(500) + 0.5) / 500
    between = np.abs(a / m - b / (1 - m))
    kinks = np.exp(-between * m), np.exp(-between * (1 - m))
    density = sum(kinks) - np.exp(-a - b) + between * np.maximum(*kinks) * exprel(-between * np.abs(1 - 2 * m))
    return rms(density @ m / density.sum(axis=1) - truth[:, 0]) * PRIOR.span


def report_coverage(what, pairs, name="pk"):
    report(f"{what}: coverage of {name}", coverage(pairs, name), 0.97, least=0.85)


def run(studies=250):
    one = Fraction(1)
    w.header("Measure, at ε = 1 unless stated", "Value", "Target", "")
    for subjects, with_volume, without in ((12, 0.20, 0.125), (30, 0.09, 0.05), (90, 0.028, 0.02)):
        pairs, label = list(releases("as declared", subjects, one, studies)), f"N = {subjects}"
        report(f"{label}: RMS log error of clearance", error(pairs), with_volume)
        report(f"{label}: RMS log error of volume", error(pairs, "volume"), 1.25 * with_volume)
        report_coverage(label, pairs)
        report_coverage(label, pairs, "volume")
        pairs, label = list(releases("as declared", subjects, one, studies, False)), f"{label}, volume=False"
        classic = error(list(releases("as declared", subjects, one, studies, method="classic")))
        report(f"{label}: RMS log error of clearance", error(pairs), without)
        report(f"{label}: error / classic's", error(pairs) / classic, 0.2)
        report_coverage(label, pairs)
        for shape in ("twice the spread", "a fifth slow"):
            pairs = list(releases(shape, subjects, one, studies, False))
            report(f"{label}, {shape}: error / 0.1.0's", error(pairs) / two_knot_error(pairs, subjects, 1), 1.2)
            report_coverage(f"{label}, {shape}", pairs)
            pairs = list(releases(shape, subjects, one, studies // 2))
            report_coverage(f"N = {subjects}, {shape}", pairs)
            if (shape, subjects) == ("twice the spread", 90):
                misses = np.abs([found.variability.get("cl", 0.3) / 0.6 - 1 for _, found in pairs])
                report("N = 90, CV 60% declared as 30%: RMS relative error of the CV", rms(misses), 0.25)
                w.row("N = 90, CV 60% declared as 30%: share within 25%", float(np.mean(misses <= 0.25)), "", "")
    for subjects, information in ((12, 1), (100, 1), (12, 3)):
        for volume in (None, False):
            pairs = list(releases("as declared", subjects, Fraction(information, subjects), studies // 2, volume))
            nothing = rms([np.log(truth.corrections["pk"].factor) for truth, _ in pairs])
            label = f"N = {subjects}, Nε = {information}" + ", volume=False" * (volume is False)
            report(f"{label}: error / that of spending nothing", error(pairs) / nothing, 1)


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
