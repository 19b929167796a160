"""Recognise subjects whom this process has already spent on. The hashes serve one warning, and never leave memory."""

import numpy as np
import pandas as pd

from pmxnoise.trials.events.cells import Column
from pmxnoise.trials.events.rows import PK, Records
from pmxnoise.trials.events.timeline import Events

# Fewer concentrations than this have the same ratios too often by chance.
_IN_A_SHAPE = 4
_DECIMALS = 4


def fingerprints(ids: pd.Series, events: Events) -> list[int]:
    """Two hashes a subject, of which one survives new IDs, and the other new units and the loss of later samples."""
    return [*_of_measurements(events.records), *_of_shapes(ids, events)]


def _of_measurements(records: Records) -> list[int]:
    """All of a subject's times and values, in any order."""
    rows = records.is_measured
    hashes = pd.util.hash_array(pd.util.hash_array(records.time[rows]) + records.value[rows].view(np.uint64))
    totals = np.zeros(records.n_subjects, np.uint64)
    np.add.at(totals, records.subject[rows], hashes)
    return list(totals[totals != 0].tolist())


def _of_shapes(ids: pd.Series, events: Events) -> list[int]:
    """A subject's ID, and the ratios between their first concentrations."""
    records = events.records
    is_positive = records.is_measured & (records.endpoint == PK) & (records.value > 0)
    rows = events.rows[is_positive[events.rows]]
    _, starts, counts = np.unique(records.subject[rows], return_index=True, return_counts=True)
    first = rows[starts[counts >= _IN_A_SHAPE, None] + np.arange(_IN_A_SHAPE)]
    ratios = np.diff(np.log(records.value[first])).round(_DECIMALS)
    return list(map(hash, zip(Column(ids).text_at(first[:, 0]), *ratios.T.tolist(), strict=True)))
