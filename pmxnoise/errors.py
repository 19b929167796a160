"""The package's errors and warnings."""

import inspect
import warnings


class PmxnoiseError(Exception):
    """Base of every error that pmxnoise raises on purpose."""


class InputError(PmxnoiseError, ValueError):
    """An argument or a table cannot be used as given."""


class FileError(PmxnoiseError, ValueError):
    """A file cannot be read or written."""


class BackendError(PmxnoiseError, RuntimeError):
    """Privacy noise cannot be drawn, so nothing is released."""


class DrawingError(PmxnoiseError, RuntimeError):
    """A chart cannot be turned into a picture."""


class BudgetError(PmxnoiseError, ValueError):
    """A ledger refuses a spend or a budget."""


class PmxnoiseWarning(UserWarning):
    """Base of every warning that pmxnoise gives."""


class ReleaseWarning(PmxnoiseWarning):
    """A release is valid but says little. It depends on the noise, and the release's view repeats it."""


class RepeatedFitWarning(PmxnoiseWarning):
    """The same people were calibrated on before, so their epsilons add up."""


def warn(message: str, category: type[PmxnoiseWarning] = PmxnoiseWarning) -> None:
    """Warn from the caller's own line, however deep inside the package the cause was found."""
    frame, depth = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("pmxnoise."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)
