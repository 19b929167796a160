"""The one gateway to privacy noise. It uses OpenDP or it fails: there is no fallback and no seed."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata

import numpy as np

from pmxnoise.display import Card, Notice, Shown
from pmxnoise.errors import BackendError
from pmxnoise.numerics import Floats, Ints

# One subject's whole contribution. Sums of integers are exact, so the sensitivity is exactly this.
UNIT = 2**34

_TERMS = (
    "pmxnoise has not had an independent privacy audit. Use it to learn and to plan; "
    "a regulated release needs a specialist's review."
)
_acknowledged = False


@dataclass(frozen=True, repr=False)
class BackendStatus(Shown):
    """Whether OpenDP works, and whether private calibration has been acknowledged in this process."""

    available: bool
    version: str | None
    acknowledged: bool
    backend: str = "OpenDP"

    def _card(self) -> Card:
        if not self.available:
            return Card("Privacy backend", notices=[Notice("OpenDP does not work here. Reinstall it.", "danger")])
        if not self.acknowledged:
            return Card("Privacy backend", "OpenDP is ready. Private calibration is off until enable_dp_engines().")
        return Card("Privacy backend", "Private calibration is on, through OpenDP.", notices=[Notice(_TERMS, "info")])


def backend_status() -> BackendStatus:
    """Try OpenDP and report.

    Examples
    --------
    >>> backend_status().available
    True
    """
    try:
        laplace(1.0)(np.zeros(1, np.int64))
    except BackendError:
        return BackendStatus(False, None, _acknowledged)
    return BackendStatus(True, version(), _acknowledged)


def enable_dp_engines() -> BackendStatus:
    """Acknowledge, for this process, that the private engine has had no independent audit."""
    global _acknowledged
    _acknowledged = True
    return backend_status()


def disable_dp_engines() -> None:
    """Withdraw the acknowledgment."""
    global _acknowledged
    _acknowledged = False


def require_acknowledgment() -> None:
    """Stop unless `enable_dp_engines` was called."""
    if not _acknowledged:
        raise BackendError(f"Call trials.enable_dp_engines() first, to acknowledge this: {_TERMS}")


def version() -> str:
    """OpenDP's version."""
    with _failing_closed():
        return metadata.version("opendp")


def laplace(epsilon: float) -> Callable[[Ints], Floats]:
    """Noise that makes a vector epsilon-DP when one subject moves it by at most `UNIT` in L1 norm.

    The result is in subjects, that is, divided by `UNIT`.
    """
    with _failing_closed():
        from opendp import domains, measurements, metrics, mod

        mod.enable_features("contrib")
        space = domains.vector_domain(domains.atom_domain(T="i64")), metrics.l1_distance(T="i64")
        # One step up, because the division may round the scale below what epsilon needs.
        measurement = measurements.make_laplace(*space, scale=math.nextafter(UNIT / epsilon, math.inf))
        if not measurement.map(UNIT) <= epsilon:
            raise ArithmeticError("the privacy map exceeds epsilon")

    def add_noise(exact: Ints) -> Floats:
        with _failing_closed():
            return np.array(measurement(exact.ravel().tolist()), dtype=np.int64).reshape(exact.shape) / UNIT

    return add_noise


@contextmanager
def _failing_closed() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Only the error's type is passed on: its text could quote the un-noised values.
        raise BackendError(
            f"OpenDP is missing or failed ({type(error).__name__}), so nothing was released. "
            "Reinstall it with: pip install --force-reinstall opendp"
        ) from None
