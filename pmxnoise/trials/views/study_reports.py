"""The steward's reports that a synthetic study can ask for."""

from typing import Any

from pmxnoise.trials.seam import VIEWS
from pmxnoise.trials.steward.comparison import Comparison, compare


@VIEWS.register
def scorecard(*arguments: Any) -> Comparison:
    return compare(*arguments)
