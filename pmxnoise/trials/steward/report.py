"""What `validate` found, and how it shows itself."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from pmxnoise.display import Card, Notice, Shown, Table, counted
from pmxnoise.display.content import Level
from pmxnoise.numerics import Ints, Mask
from pmxnoise.trials.declare.covariates import first_rows
from pmxnoise.trials.events.cells import Column
from pmxnoise.trials.events.rows import Records

Status = Literal["problem", "note", "ok"]

_EXAMPLES = 5
_LEVELS: dict[str, Level] = {"problem": "warning", "note": "info", "ok": "good"}
_STAY_PUBLIC = (
    "Mend the table freely. A model, prior, range or level that you copy from this report is no longer public, and the "
    "guarantee does not cover it: take each from its source."
)


class Finding(NamedTuple):
    """The outcome of one check, with the positions of the rows that it is about."""

    check: str
    status: Status
    message: str
    rows: Ints = np.zeros(0, np.int64)


def about_rows(check: str, status: Status, rows: Mask, message: str) -> Iterator[Finding]:
    """A finding that points to these rows, if there are any. Their count replaces ``{}``."""
    if rows.any():
        yield Finding(check, status, message.replace("{}", counted(int(rows.sum()), "row"), 1), np.flatnonzero(rows))


def about_subjects(check: str, status: Status, records: Records, subjects: Mask, message: str) -> Iterator[Finding]:
    """A finding that points to each of these subjects' first row, if there are any. Their count replaces ``{}``."""
    if subjects.any():
        first = first_rows(records.subject >= 0, records.subject, records.n_subjects)
        yield Finding(check, status, message.replace("{}", counted(int(subjects.sum()), "subject"), 1), first[subjects])


def labels_on(column: Column, rows: Mask) -> list[object]:
    """The distinct labels on these rows, as a user would type them."""
    places = np.flatnonzero(rows & column.present)
    first = np.sort(places[np.unique(column.labels[places], return_index=True)[1]])
    examples = Column(column.cells.iloc[first])
    return [
        word if np.isnan(number) or word.isalpha() else int(number) if number.is_integer() else number
        for word, number in zip(examples.text, examples.numbers.tolist(), strict=True)
    ]


@dataclass(frozen=True, repr=False, eq=False)
class Validation(Shown):
    """A confidential report on an event table.

    Attributes
    ----------
    checks : DataFrame
        One row per finding: ``check``, ``status`` (``problem``, ``note`` or ``ok``), ``message``, ``n_rows``, and
        ``rows``, which holds the index labels of up to five examples.
    examples : DataFrame
        The first example of each finding, as it stands in the table.
    unchecked : tuple of str
        Those of ``model``, ``design`` and ``priors`` that were not given.
    layout_code : str
        A declaration that would give synthetic studies this table's layout, to review and paste. It is empty if a
        layout was given, or the table cannot be read.
    """

    checks: pd.DataFrame
    examples: pd.DataFrame
    unchecked: tuple[str, ...] = ()
    layout_code: str = ""

    @classmethod
    def of(
        cls, data: pd.DataFrame, findings: Iterable[Finding], unchecked: tuple[str, ...], layout_code: str = ""
    ) -> "Validation":
        """The report of these findings, the gravest first."""
        ordered = sorted(findings, key=lambda finding: list(_LEVELS).index(finding.status))
        table = pd.DataFrame(
            [(*finding[:3], len(finding.rows), data.index[finding.rows[:_EXAMPLES]].tolist()) for finding in ordered],
            columns=["check", "status", "message", "n_rows", "rows"],
        )
        examples = data.iloc[sorted({finding.rows[0] for finding in ordered if len(finding.rows)})]
        examples = examples.set_axis(examples.index.to_flat_index()).reset_index(names="row", allow_duplicates=True)
        return cls(table, examples, unchecked, layout_code)

    @property
    def valid(self) -> bool:
        """Whether no check found a problem."""
        return not (self.checks["status"] == "problem").any()

    def _card(self) -> Card:
        notices = [
            Notice(
                message + (f" See row{'s' * (len(rows) > 1)} {', '.join(map(str, rows))}." if rows else ""),
                _LEVELS[status],
            )
            for status, message, rows in self.checks[["status", "message", "rows"]].to_numpy()
        ]
        # An object column may hold what nothing can print, so it is shown as it was read.
        shown = self.examples.copy()
        for place in np.flatnonzero(shown.dtypes == np.dtype(object)):
            shown.isetitem(place, Column(shown.iloc[:, place]).text)
        examples = Table("Example rows", shown, headings={"row": "Row"}, verbatim=True)
        layout = Card(
            "A layout for synthetic studies, to review and paste",
            "This was read from the study, and becomes public when you pass it to calibrate as layout=. Keep only "
            "what the protocol or the data specification fixes, and name that document as its source.",
            code=self.layout_code,
        )
        return Card(
            "Study check",
            self._verdict(),
            notices=notices,
            tables=[examples] if len(self.examples) else [],
            folded=[layout] if self.layout_code else [],
            footnote="" if "model" in self.unchecked else _STAY_PUBLIC,
            confidential=True,
        )

    def _verdict(self) -> str:
        if problems := int((self.checks["status"] == "problem").sum()):
            return f"{counted(problems, 'problem')} to settle before you spend anything."
        if not self.unchecked:
            return "Ready to calibrate."
        *others, last = self.unchecked
        missing = f"{', '.join(others)} and {last}" if others else last
        return f"No problem so far. To learn whether the study is ready to calibrate, also pass the {missing}."
