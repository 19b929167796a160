"""From a cell's key to its two draws. This recipe never changes: see docs/formats.md."""

from hashlib import sha512
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pmxnoise import checks
from pmxnoise.columns import as_numbers
from pmxnoise.errors import InputError
from pmxnoise.numerics import Floats
from pmxnoise.tables.cells.layout import MAX_CELLS
from pmxnoise.tables.noise.secret import checked_secret
from pmxnoise.tables.policy.params import Params

_BATCH = 4096


def draws(
    ck: Any, params: Params, indicator: str, operation: str = "sum", key_digits: int = 9, *, secret: str | None = None
) -> pd.DataFrame:
    """The uniform draws ``ck_nu`` and ``ck_eps`` of each cell key, and the normal draws ``nu`` and ``eps``.

    They undo the noise, so they are confidential.

    Parameters
    ----------
    ck : list of float
        Cell keys in [0, 1].
    params : Params
        Committed params.
    indicator, operation : str
        They enter the hash, so that each statistic has its own draws.
    key_digits : int
        The decimals of the key that enter the hash.
    secret : str, optional
        From `keep_secret`. With it the draws also depend on the parameters; without it they are dominoise's.

    Examples
    --------
    >>> params = Params().commit_diff().commit_dominance(sigma_nu=0.4, n=4)
    >>> draws([0.5], params, "turnover").round(4)
        ck_nu  ck_eps      nu     eps
    0  0.4465  0.0872 -0.0538 -0.0347
    """
    sigma_nu, sigma_eps, n = checks.instance("params", params, Params).noise
    parts = [checks.text("indicator", indicator), checks.text("operation", operation)]
    if secret is not None:
        parts.append(checked_secret(secret).salt(sigma_nu, sigma_eps, n))
    decimals = checks.whole("key_digits", key_digits, at_least=1, at_most=20)
    keys = _checked_keys(ck)
    ck_nu, ck_eps = (np.empty(len(keys)) for _ in range(2))
    context = "|".join(["", *parts, ""]).encode()
    for start in range(0, len(keys), _BATCH):
        batch = keys[start : start + _BATCH].tolist()
        spelled = ((b"%%.%df " % decimals) * len(batch) % tuple(batch)).split()
        ck_nu[start : start + _BATCH] = _uniforms(spelled, context + b"nu")
        ck_eps[start : start + _BATCH] = _uniforms(spelled, context + b"epsilon")
    columns = {"ck_nu": ck_nu, "ck_eps": ck_eps, "nu": sigma_nu * ndtri(ck_nu), "eps": sigma_eps * ndtri(ck_eps)}
    return pd.DataFrame(columns, copy=False)


def _checked_keys(ck: Any) -> Floats:
    cells = pd.Series(ck)
    checks.within_limit("cells", len(cells), MAX_CELLS, "Perturb the table in parts: each cell keeps its noise.")
    keys = as_numbers(cells)
    if (wrong := ~((keys >= 0) & (keys <= 1))).any():
        raise InputError(
            f"Cell keys must be numbers in [0, 1], but {wrong.sum():,} are outside it or missing, first in row "
            f"{wrong.argmax() + 1:,}. If they are raw sums of record keys, use reduce_key=True."
        )
    # Adding zero turns -0.0 into 0.0.
    return keys + 0.0


def _uniforms(keys: list[bytes], suffix: bytes) -> Floats:
    # Copying a blank state is quicker than asking OpenSSL for a new one.
    fresh, digests = sha512().copy, bytearray()
    for key in keys:
        state = fresh()
        state.update(key + suffix)
        digests += state.digest()
    first_52_bits = np.frombuffer(digests, ">u8")[::8] >> 12
    return np.asarray(np.maximum(first_52_bits, 1) / 2.0**52)
