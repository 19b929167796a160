"""Tell two analytes from one, by a subject's own rows, when no known column labels them."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from pmxnoise.numerics import Floats, Ints, Mask, previous, run_starts
from pmxnoise.trials.events.cells import Cells, Column
from pmxnoise.trials.events.people import People
from pmxnoise.trials.events.roles import named
from pmxnoise.trials.events.rows import PK, Records

_REPLICATE_NAMES = "REP REPL REPLICATE ALIQUOT L2"
_REPLICATES_AGREE_WITHIN = 2.0
_FEWEST_JUMPS = 4
_COUNTS_TWICE_BEYOND = 10.0


def unlabelled_analytes(cells: Cells, records: Records, rows: Ints, period: Ints) -> Mask:
    """The concentrations of subjects with several analytes. `rows` lists the events in order, in their `period`."""
    found = Twins(cells, records, rows, period).of_several_analytes()
    for _, marked in chain(_taking_turns(cells, records, rows, period), _beside_a_metabolite(cells, records)):
        found |= marked
    return found


def telling_columns(cells: Cells, records: Records, rows: Ints, period: Ints) -> list[Column]:
    """The columns by which `unlabelled_analytes` told them apart."""
    twins, turns = Twins(cells, records, rows, period).labelled(), _taking_turns(cells, records, rows, period)
    return [column for column, marked in chain(twins, turns, _beside_a_metabolite(cells, records)) if marked.any()]


def naming_a_metabolite(cells: Cells, among: Mask) -> Iterator[tuple[Column, Mask]]:
    """Each column that calls any of these rows a metabolite, and those rows."""
    for _, values in cells.data.items():
        column = Column(values)
        if (says_so := among & column.words(lambda word: word.startswith("metabolite"), False)).any():
            yield column, says_so


def _beside_a_metabolite(cells: Cells, records: Records) -> Iterator[tuple[Column, Mask]]:
    people, samples = People(records.subject, records.n_subjects), records.is_observation & (records.endpoint == PK)
    for column, is_metabolite in naming_a_metabolite(cells, samples):
        yield column, samples & people.any(is_metabolite) & people.varies(column.labels, samples & column.present)


def _taking_turns(cells: Cells, records: Records, rows: Ints, period: Ints) -> Iterator[tuple[Column, Mask]]:
    """Each column whose labels take turns between two doses, and the samples that jump up and down with it.

    A sample takes a *turn* if its label differs from both its neighbours', and comes again in its series. A subject
    counts if most of their turns are jumps, which one analyte's smooth curve would not make.
    """
    samples, series = _series(records, rows, period)
    subject, is_inner = records.subject[samples], ~run_starts(series) & ~np.roll(run_starts(series), -1)
    gap = np.where(is_inner, _off_the_curve(records.time[samples], np.log(records.value[samples])), 0)
    jumps = np.digitize(gap, np.log([_REPLICATES_AGREE_WITHIN, _COUNTS_TWICE_BEYOND]))
    doubtful = (np.bincount(subject, jumps) >= _FEWEST_JUMPS)[subject]
    if not doubtful.any():
        return
    samples, series, subject = samples[doubtful], series[doubtful], subject[doubtful]
    is_inner, jumps = is_inner[doubtful], jumps[doubtful]
    for name, values in cells.data.items():
        if name != cells.roles.dv:
            labels = Column(values.iloc[samples]).labels
            comes_again = pd.DataFrame({"series": series, "label": labels}).duplicated(keep=False).to_numpy()
            is_turn = is_inner & comes_again & (labels != np.roll(labels, 1)) & (labels != np.roll(labels, -1))
            n_turns, n_jumps = np.bincount(subject, is_turn), np.bincount(subject, is_turn * jumps)
            found = np.zeros(cells.size, bool)
            found[samples] = ((n_jumps >= _FEWEST_JUMPS) & (2 * n_jumps > n_turns))[subject]
            yield Column(values), found


def _series(records: Records, rows: Ints, period: Ints) -> tuple[Ints, Ints]:
    """The positive concentrations in order, and a number for each run of them with no dose between."""
    wanted = (records.is_measured & (records.endpoint == PK) & (records.value > 0))[rows]
    doses = _doses_before(records, rows)[wanted], _repeats_before(records, rows, period)[wanted]
    return rows[wanted], np.cumsum(run_starts(period[wanted], *doses))


def _repeats_before(records: Records, rows: Ints, period: Ints) -> Floats:
    """How many of the further doses on the period's latest row with ADDL have been given.

    NaN, which equals nothing, where an earlier such row may be giving doses too.
    """
    is_repeated = (records.is_dose & (records.repeats > 0) & (records.interval > 0))[rows]
    if not is_repeated.any():
        return np.zeros(len(rows))
    doses, whose = rows[is_repeated], period[is_repeated]
    latest = pd.DataFrame(
        {"start": records.time[doses], "interval": records.interval[doses], "repeats": records.repeats[doses]},
        index=np.flatnonzero(is_repeated),
    )
    end = latest.start + latest.repeats * latest.interval
    latest["earlier_end"] = end.groupby(whose).cummax().groupby(whose).shift(fill_value=-np.inf)
    latest = latest.reindex(range(len(rows))).groupby(period).ffill()
    time = records.time[rows]
    # A sample at the time of a dose is a trough.
    given = (np.ceil((time - latest.start) / latest.interval) - 1).clip(0, latest.repeats).fillna(0)
    return np.asarray(given.mask(time <= latest.earlier_end))


def _off_the_curve(time: Floats, level: Floats) -> Floats:
    """How far each log concentration is from the line between its neighbours."""
    since, until = time - np.roll(time, 1), np.roll(time, -1) - time
    is_between = (since > 0) & (until > 0)
    share = np.divide(since, since + until, out=np.zeros(len(time)), where=is_between)
    expected = (1 - share) * np.roll(level, 1) + share * np.roll(level, -1)
    return np.where(is_between, np.abs(level - expected), 0)


def _doses_before(records: Records, rows: Ints) -> Ints:
    is_dose = records.is_dose[rows]
    return np.asarray(np.cumsum(is_dose | records.is_reset[rows]) - is_dose)


class Twins:
    """The concentrations that share their moment with another: the same period and time, and no dose between.

    `rows` lists the events in order, and `period` gives the period of each.
    """

    def __init__(self, cells: Cells, records: Records, rows: Ints, period: Ints) -> None:
        self._cells, self._records = cells, records
        wanted = ((records.is_measured | records.censored) & (records.endpoint == PK))[rows]
        samples = rows[wanted]
        starts = run_starts(period[wanted], records.time[samples], _doses_before(records, rows)[wanted])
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
