"""Tell two analytes from repeated assays of one, when no known column labels them."""

from collections.abc import Iterator

import numpy as np

from pmxnoise.numerics import Ints, Mask, previous, run_starts
from pmxnoise.trials.events.cells import Cells, Column
from pmxnoise.trials.events.roles import named
from pmxnoise.trials.events.rows import PK, Records

_REPLICATE_NAMES = "REP REPL REPLICATE ALIQUOT L2"
_REPLICATES_AGREE_WITHIN = 2.0


class Twins:
    """The concentrations that share their moment with another: the same period and time, and no dose between.

    `rows` lists the events in order, and `period` gives the period of each.
    """

    def __init__(self, cells: Cells, records: Records, rows: Ints, period: Ints) -> None:
        self._cells, self._records = cells, records
        is_dose = records.is_dose[rows]
        doses_before: Ints = np.cumsum(is_dose | records.is_reset[rows]) - is_dose
        wanted = ((records.is_measured | records.censored) & (records.endpoint == PK))[rows]
        samples = rows[wanted]
        starts = run_starts(period[wanted], records.time[samples], doses_before[wanted])
        moment = np.cumsum(starts) - 1
        shared = np.bincount(moment)[moment] > 1
        self._rows, self._moment, self._starts = samples[shared], moment[shared], starts[shared]
        self._n_moments = self._count(samples[starts])
        self._n_shared = self._count(self._rows[self._starts])

    def of_several_analytes(self) -> Mask:
        """The twins of subjects in whom some column labels them, or in whom they are the rule and disagree."""
        suspect = self._disagreeing()
        for _, labelled in self.labelled():
            suspect |= labelled
        found = np.zeros(self._cells.size, bool)
        found[self._rows] = suspect[self._records.subject[self._rows]]
        return found

    def labelled(self) -> Iterator[tuple[Column, Mask]]:
        """Each column, and the subjects whose twins it tells apart by the same few labels each time."""
        if not (self._n_shared > 1).any():
            return
        data, subject = self._cells.data, self._records.subject[self._rows]
        most_at_once = np.zeros(self._records.n_subjects, np.int64)
        np.maximum.at(most_at_once, subject, np.bincount(self._moment)[self._moment])
        skipped = [self._cells.roles.dv, *named(_REPLICATE_NAMES, data.columns)]
        for place, name in enumerate(data.columns):
            if name not in skipped:
                column = Column(data.iloc[:, place])
                labels = column.labels[self._rows]
                always_differs = self._count_distinct(self._moment, labels) == self._count(self._rows)
                n_labels = self._count_distinct(subject, labels)
                yield column, (self._n_shared > 1) & always_differs & (n_labels == most_at_once)

    def _disagreeing(self) -> Mask:
        value = np.where(self._records.censored, np.nan, self._records.value)[self._rows]
        high, low = np.maximum(value, previous(value)), np.minimum(value, previous(value))
        n_apart = self._count(self._rows[~self._starts & (high > _REPLICATES_AGREE_WITHIN * low)])
        return np.asarray((2 * self._n_shared >= self._n_moments) & (2 * n_apart > self._n_shared))

    def _count_distinct(self, groups: Ints, labels: Ints) -> Ints:
        """For each subject, how many different pairs of group and label their twins have."""
        order = np.lexsort((labels, groups))
        return self._count(self._rows[order][run_starts(groups[order], labels[order])])

    def _count(self, rows: Ints) -> Ints:
        return np.bincount(self._records.subject[rows], minlength=self._records.n_subjects)
