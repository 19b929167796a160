"""Where this engine's objects find their figures and explorers."""

from pmxnoise.display.registry import Views

VIEWS = Views("pmxnoise.trials.views")
