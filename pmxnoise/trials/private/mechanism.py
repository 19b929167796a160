"""The one mechanism: exact answers, OpenDP's noise on each, and what the noisy ones say.

`calibrate`, `audit` and the tests all call it, and nothing else draws privacy noise for a study.
"""

from collections.abc import Mapping

import numpy as np

from pmxnoise.numerics import Floats, Ints
from pmxnoise.privacy import backend
from pmxnoise.trials.private.contributions import Contributions
from pmxnoise.trials.private.queries import queries_of
from pmxnoise.trials.release.findings import Findings, combined
from pmxnoise.trials.release.plan import Plan


class Mechanism:
    """A plan's queries. Making it checks each one's privacy map, so that OpenDP fails before anything is spent."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.queries = queries_of(plan)
        self._noise = {query.name: backend.laplace(query.epsilon) for query in self.queries if query.epsilon}

    def exact(self, study: Contributions) -> dict[str, Ints]:
        """The un-noised answers, in which one subject counts as `UNIT`. They are confidential."""
        return {query.name: query.exact(study) for query in self.queries}

    def answer(self, exact: Mapping[str, Ints], runs: int = 1) -> dict[str, Floats]:
        """Each query's answer in subjects, with one row per run. Every run spends the plan's whole epsilon."""
        repeated = {name: np.repeat(values[None], runs, axis=0) for name, values in exact.items()}
        if self.plan.epsilon is None:
            return {name: values / backend.UNIT for name, values in repeated.items()}
        return {name: self._noise[name](values) for name, values in repeated.items()}

    def estimate(self, noisy: Mapping[str, Floats]) -> Findings:
        """What the answers of one run say."""
        return combined(self.plan, (query.estimate(noisy) for query in self.queries))
