"""Error and coverage of whole `calibrate` calls, with real OpenDP noise."""

from dataclasses import replace

import numpy as np

from benchmarks import workloads as w
from pmxnoise import trials

DESIGN = replace(w.DESIGN, n_doses=1, sampling=w.RICH)


def errors_and_hits(subjects, epsilon, method, runs):
    for position in np.linspace(0.1, 0.9, 21)[1::2]:
        data = trials.generate(w.MODEL.corrected(float(w.PRIORS.pk.factor(position))), DESIGN, subjects).data
        arguments = data, w.MODEL, DESIGN, w.PRIORS, epsilon
        exact = (
            trials.calibrate(*arguments, method=method, backend="public", public_source=True).corrections["pk"].factor
        )
        for _ in range(runs):
            found = trials.calibrate(*arguments, method=method).corrections["pk"]
            yield np.log(found.factor / exact), found.interval[0] <= exact <= found.interval[1]


def run():
    w.header("Subjects", "ε", "RMS error, simplex", "RMS error, classic", "Ratio", "Coverage of simplex's 90% interval")
    for subjects, epsilon in ((12, 1), (90, 0.1), (1000, 1)):
        simplex, classic = (np.array(list(errors_and_hits(subjects, epsilon, m, 200))) for m in ("simplex", "classic"))
        ours, theirs = (np.sqrt(np.mean(results[:, 0] ** 2)) for results in (simplex, classic))
        w.row(subjects, epsilon, ours, theirs, ours / theirs, f"{simplex[:, 1].mean():.1%}")
