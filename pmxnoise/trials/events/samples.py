"""What a row says as a sample: its endpoint, its value, and the limit at which it was censored."""

import re
from dataclasses import dataclass

import numpy as np

from pmxnoise.columns import NUMBER
from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.events.cells import OTHER, Cells, Column, columns_named
from pmxnoise.trials.events.clock import LARGEST
from pmxnoise.trials.events.people import People
from pmxnoise.trials.events.roles import ANALYTE_NAMES, is_cdisc

PK, PD = 0, 1
BELOW, ABOVE = 1, -1

_SAYS_BELOW = re.compile(r"[<≤]|(?:b[lq]o?[lq]|bl?lo[dq]|bld|bdl|l?lo[dq]|below|nq|not quantif)")
_SAYS_ABOVE = re.compile(r"[>≥]|(?:a[lq]o?[lq]|a?uloq|above)")
_LIMIT = re.compile(rf"[<>≤≥]=?\s*\(?({NUMBER})(?![0-9,.])")


@dataclass(frozen=True)
class Values:
    """`side` is BELOW or ABOVE for a censored value, and 0 otherwise. `limit` is NaN where the row gives none."""

    value: Floats
    side: Ints
    limit: Floats


def read_values(cells: Cells) -> Values:
    """Each row's value, and whether it is censored: by a flag, or by words such as ``BLQ`` or ``<0.5``."""
    value, flag = _bounded(cells["dv"].numbers), cells["cens"]
    side = np.where(flag.flags, np.where(flag.numbers == -1, ABOVE, BELOW), 0)
    # Under CENS, the value is the limit. Under a flag such as BLQ it may be a stand-in, so an LLOQ column comes first.
    lloq = _bounded(cells["lloq"].numbers)
    limit = np.where((side == BELOW) & (lloq > 0), lloq, np.where(value != 0, value, np.nan))

    # CDISC keeps the result as it was reported beside a number that may be imputed.
    for column in (*columns_named(cells.data, "PCSTRESC AVALC"), cells["dv"]):
        worded_side, worded_limit = column.words(_censoring, (0, np.nan)).T
        is_new = (worded_side != 0) & (side == 0)
        limit = np.where(is_new, np.where(worded_side == BELOW, lloq, np.nan), limit)
        limit = np.where(np.isnan(worded_limit), limit, worded_limit)
        side = np.where(worded_side != 0, worded_side, side).astype(np.int64)
    return Values(value, side, np.where(side != 0, _bounded(limit), np.nan))


def read_endpoints(cells: Cells) -> Ints:
    """PK, PD, or a negative number for a row of neither."""
    roles = cells.roles
    if roles.dvid is None:
        return np.full(cells.size, PK)
    endpoint = cells["dvid"].matching(roles.endpoints.values())
    if roles.endpoints["cp"] == "cp" and is_cdisc(cells.data.columns):
        # CDISC labels a concentration with its analyte's name. `pooled_analytes` sees to it that there is only one.
        endpoint[endpoint == OTHER] = PK
    return endpoint


def analyte_columns(cells: Cells) -> list[Column]:
    """The columns that, by their role or their name, tell one kind of sample from another."""
    role = "cmt" if cells.roles.dvid is None else "dvid"
    return [*([cells[role]] if role in cells.roles.columns else []), *columns_named(cells.data, ANALYTE_NAMES)]


def pooled_analytes(cells: Cells, people: People, is_concentration: Mask) -> Mask:
    """The concentrations of subjects who have them under more than one label."""
    pooled = np.zeros(cells.size, bool)
    for column in analyte_columns(cells):
        pooled |= people.varies(column.labels, is_concentration & column.present)
    return pooled & is_concentration


def _censoring(word: str) -> tuple[int, float]:
    side = BELOW if _SAYS_BELOW.match(word) else ABOVE if _SAYS_ABOVE.match(word) else 0
    # A comma before exactly three digits may separate thousands, so such a limit stays unknown.
    limit = _LIMIT.search(re.sub(r"(?<=\b0),|,(?![0-9]{3}\b)(?=[0-9])", ".", word)) if side else None
    return side, float(limit[1]) if limit else np.nan


def _bounded(values: Floats) -> Floats:
    return np.where(np.abs(values) <= LARGEST, values, np.nan)
