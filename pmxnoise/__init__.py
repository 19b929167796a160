"""See, move and apply the privacy/utility trade-off.

`pmxnoise.trials` calibrates a pharmacokinetic model under differential privacy, `pmxnoise.tables` protects
tables of sums, `pmxnoise.lessons` holds the attack games and `pmxnoise.datasets` the example data.
"""

from importlib import import_module
from types import ModuleType
from typing import Any

from pmxnoise.errors import (
    BackendError,
    BudgetError,
    DrawingError,
    FileError,
    InputError,
    PmxnoiseError,
    PmxnoiseWarning,
    ReleaseWarning,
    RepeatedFitWarning,
)

__version__ = "0.3.0"
__all__ = [
    "BackendError",
    "BudgetError",
    "DrawingError",
    "FileError",
    "InputError",
    "PmxnoiseError",
    "PmxnoiseWarning",
    "ReleaseWarning",
    "RepeatedFitWarning",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("datasets", "lessons", "tables", "trials"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_ipython_extension(shell: Any) -> None:
    """Entry point of ``%load_ext pmxnoise``."""
    import_module("pmxnoise.extension").load(shell)


def unload_ipython_extension(shell: Any) -> None:
    """Entry point of ``%unload_ext pmxnoise``."""
    import_module("pmxnoise.extension").unload(shell)
