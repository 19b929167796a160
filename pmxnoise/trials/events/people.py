"""Whose each row is, and questions about a subject that their own rows answer."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pmxnoise.numerics import Floats, Ints, Mask
from pmxnoise.trials.events.cells import Cells, columns_named


@dataclass(frozen=True)
class People:
    """Each row's subject, from 0 to `count` - 1, or -1 for nobody.

    Every method gives each row an answer about that row's own subject. They are the only way in which the reading
    of one row may depend on another.
    """

    subject: Ints
    count: int

    @classmethod
    def of(cls, cells: Cells) -> "People":
        """All rows with one ID are one person, wherever they stand."""
        code = np.where(excluded(cells.data), -1, cells["id"].identities)
        used = np.bincount(code + 1)[1:] > 0
        return cls(np.append(np.cumsum(used) - 1, -1)[code], int(used.sum()))

    def any(self, rows: Mask) -> Mask:
        """Whether the subject has any of these rows."""
        found = np.zeros(self.count + 1, bool)
        found[self.subject[rows]] = True
        return found[self.subject]

    def lowest(self, values: Floats) -> Floats:
        """The subject's lowest value; NaN if they have none."""
        found = np.full(self.count + 1, np.nan)
        np.fmin.at(found, self.subject, values)
        return found[self.subject]

    def varies(self, labels: Ints, among: Mask) -> Mask:
        """Whether the subject has more than one label among these rows."""
        one_of_theirs = np.zeros(self.count + 1, np.int64)
        one_of_theirs[self.subject[among]] = labels[among]
        return self.any(among & (labels != one_of_theirs[self.subject]))

    def steps_back(self, values: Floats) -> Mask:
        """Whether a row's value is below the one on the subject's row before."""
        known = pd.Series(values).groupby(self.subject).ffill()
        return np.asarray(known.groupby(self.subject).diff() < 0)


def excluded(data: pd.DataFrame) -> Mask:
    """Rows that the table itself says to leave out: NONMEM's C, Monolix's ignored lines, CDISC's flags and copies."""
    marks = [
        *(column.matching(["c"]) == 0 for column in columns_named(data, "C") if column.cells.name in ("C", "c")),
        *(column.flags for column in columns_named(data, "IGNOREDLINE EXCLF")),
        *(column.words(lambda word: "copy" in word, False) for column in columns_named(data, "DTYPE")),
    ]
    return np.asarray(np.logical_or.reduce([np.zeros(len(data), bool), *marks]))
