"""Studies in every dtype, and strangers to add to them."""

import warnings
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
from hypothesis import strategies as st

from pmxnoise.trials.events.roles import resolve
from pmxnoise.trials.events.rows import Dosing
from pmxnoise.trials.events.timeline import order_events

START = pd.Timestamp("2026-03-28 08:00")


class Unprintable:
    def __str__(self):
        raise RuntimeError("no spelling")


ODD_NUMBERS = [-1, -2, -99, 1e12, 1e-7, 1e-320, 1e308, np.inf, np.nan, 2**63, 10**400, 10**5000, 1j, 2 + 0j]
ODD_NUMBERS += [np.float32(0.1), np.float16(3), np.longdouble("1e400"), np.uint64(2**64 - 1), Fraction(1, 3), True]
ODD_NUMBERS += [Decimal(text) for text in ("sNaN", "NaN", "Infinity", "1e999999", "1.00")]
ODD_TIMES = [START, START.tz_localize("Europe/Paris"), pd.Timestamp("1700-01-01"), pd.Timestamp.max, pd.NaT]
ODD_TIMES += [datetime.min, datetime.max.replace(tzinfo=timezone(-timedelta(hours=23))), date(2026, 3, 28), time(8, 30)]
ODD_TIMES += [time(8, tzinfo=UTC), timedelta.max, pd.Timedelta("-1h"), pd.Period("2026-03"), np.timedelta64("NaT")]
ODD_TIMES += [
    np.timedelta64(5, "h"),
    np.timedelta64(1, "Y"),
    np.datetime64("100000-01-01"),
    np.datetime64("2026-03-28"),
]
ODD_TEXT = ["", " ", ".", "NA", "U", "not done", "BLQ", "<0.5", "> 1e999", "1.00", "01", "TRUE", "1e999", "9" * 5000]
ODD_TEXT += ["cp", "pd", "F", "iv", "oral", "08:00", "99:99", "03/04/2026", "Day 3", "\ud800", "\0", "٣", "é", b"\xff"]
ODD_THINGS = [None, pd.NA, [1], [10**5000], {}, np.zeros(2), pd.Interval(0, 1), Unprintable(), np.ma.masked]
ODD_CELLS = [*ODD_NUMBERS, *ODD_TIMES, *ODD_TEXT, *ODD_THINGS]

# An index is drawn, because Hypothesis prints what it samples, and some of these cannot be printed.
CELLS = st.one_of(
    st.sampled_from([0, 1, 2, 3, 4, 24, 101]),
    st.integers(0, len(ODD_CELLS) - 1).map(ODD_CELLS.__getitem__),
    st.floats(),
    st.text(max_size=3),
)


def objects(cells):
    """A column that holds exactly these objects."""
    values = np.empty(len(cells), object)
    for row, cell in enumerate(cells):
        values[row] = cell
    return pd.Series(values, dtype=object)


def _as(*dtypes):
    return [lambda cells, dtype=dtype: cells.astype(dtype) for dtype in dtypes]


def _arrow(kind):
    return lambda cells: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells).cast(kind)), index=cells.index)


def _stamps(hours):
    return START + pd.to_timedelta(hours, "h")


ANY_FORMS = [lambda cells: cells, *_as(object, "category", "str", "string[python]")]
REAL_FORMS = [
    *ANY_FORMS,
    *_as("float64", "float32", "Float64", "Float32", "float64[pyarrow]", "float32[pyarrow]", "Sparse[float]"),
    lambda cells: cells.map("{:.2f}".format),
    lambda cells: cells.map(lambda cell: Decimal(str(cell))),
]
WHOLE_FORMS = [*REAL_FORMS, *_as("int16", "uint64", "Int64", "UInt16", "int32[pyarrow]"), _arrow(pa.decimal128(22, 2))]
FLAG_FORMS = [*WHOLE_FORMS, *_as(bool, "boolean", "bool[pyarrow]"), lambda cells: cells.astype(bool).astype("str")]
TEXT_FORMS = [
    *ANY_FORMS,
    _arrow(pa.string()),
    _arrow(pa.dictionary(pa.int8(), pa.string())),
    lambda c: c.str.encode("ascii"),
]
LENGTH_FORMS = [
    *REAL_FORMS,
    lambda hours: pd.to_timedelta(hours, "h"),
    lambda hours: pd.to_timedelta(hours, "h").astype("duration[ms][pyarrow]"),
    lambda hours: hours.map(lambda hour: f"{int(hour)}:{int(hour % 1 * 60):02}"),
]
TIME_FORMS = [
    *LENGTH_FORMS,
    *(lambda hours, form=form: form(_stamps(hours)) for form in ANY_FORMS),
    *(lambda hours, form=form: form(_stamps(hours)) for form in _as("datetime64[s]", "timestamp[us][pyarrow]")),
    # The clocks go forward in Paris during this study.
    lambda hours: _stamps(hours).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"),
]
FORMS = {
    "ID": [*WHOLE_FORMS, lambda ids: ids + 2**62, lambda ids: ids.map("S-{}".format), lambda ids: ids / 10],
    "TIME": TIME_FORMS,
    "II": LENGTH_FORMS,
    **dict.fromkeys(["DV", "WT"], REAL_FORMS),
    **dict.fromkeys(["AMT", "RATE", "ADDL", "CMT", "OCC", "SEX"], WHOLE_FORMS),
    **dict.fromkeys(["EVID", "MDV", "SS", "CENS", "SMOKER"], FLAG_FORMS),
    "DVID": TEXT_FORMS,
}


def plain_study(n_subjects=3):
    """Oral doses of 320, concentrations and effects, and the covariates WT, SEX (1 or 2) and SMOKER (0 or 1)."""
    rows = pd.DataFrame(
        [
            (0.0, 320, 0.0, "cp", 1),
            (0.5, 0, 4.75, "cp", 1),
            (2.0, 0, 7.75, "cp", 1),
            (2.0, 0, 90.0, "pd", 1),
            (12.0, 0, 3.5, "cp", 1),
            (12.0, 0, 60.0, "pd", 1),
            (24.0, 320, 0.0, "cp", 2),
            (30.0, 0, 6.5, "cp", 2),
            (30.0, 0, 30.0, "pd", 2),
        ],
        columns=["TIME", "AMT", "DV", "DVID", "OCC"],
    )
    is_dose = (rows.AMT > 0).astype(int)
    rows = rows.assign(EVID=is_dose, MDV=is_dose, CMT=2 - is_dose, RATE=0, ADDL=0, II=24.0 * is_dose, SS=0, CENS=0)
    subjects = [
        rows.assign(ID=i, DV=rows.DV + (1 - is_dose) * (i % 4 / 4), WT=60.5 + i, SEX=1 + i % 2, SMOKER=i % 2)
        for i in range(1, n_subjects + 1)
    ]
    return pd.concat(subjects, ignore_index=True)[list(FORMS)]


@st.composite
def in_any_dtypes(draw, study):
    """The same study, with some of its columns held in another way."""
    names = draw(st.lists(st.sampled_from(list(FORMS)), max_size=6, unique=True))
    return study.assign(**{name: draw(st.sampled_from(FORMS[name]))(study[name]) for name in names})


@st.composite
def strangers(draw, keep_id=False):
    """One more subject: plausible, so that odd cells reach the kinetics, in dtypes of their own."""
    rows = draw(in_any_dtypes(plain_study(1).assign(ID=99)))
    names = st.sampled_from(list(FORMS)[1:])
    for name, everywhere, row in draw(
        st.lists(st.tuples(names, st.booleans(), st.integers(0, len(rows) - 1)), max_size=5)
    ):
        cells, cell = rows[name].tolist(), draw(CELLS)
        rows[name] = objects([cell if everywhere or place == row else old for place, old in enumerate(cells)])
        if draw(st.booleans()):
            rows[name] = _inferred(rows[name])
    if not keep_id:
        rows["ID"] = draw(st.sampled_from([99, 99.0, 99.5, "x", np.inf, None, START]))
    return rows.iloc[draw(st.permutations(range(len(rows))))] if draw(st.booleans()) else rows


@st.composite
def neighbours(draw, n_subjects=3):
    """A study, a stranger, and the study with the stranger's rows somewhere in it, as pandas would join them."""
    study, stranger = draw(in_any_dtypes(plain_study(n_subjects))), draw(strangers())
    if study.ID.dtype.kind == "i" and study.ID.max() > 2**53 and stranger.ID.dtype.kind == "f":
        # pandas would round these IDs, and so change the study itself before the package sees it.
        stranger["ID"] = stranger.ID.astype(object)
    place = draw(st.integers(0, len(study)))
    columns = {name: joined(study[name][:place], stranger[name], study[name][place:]) for name in study}
    return Neighbours((study, stranger, pd.DataFrame(columns)))


class Neighbours(tuple):
    def _repr_pretty_(self, printer, cycle):
        """Hypothesis prints a failing example, and pandas cannot print some of these cells."""
        study, stranger, _ = self
        printer.text(str({name: (study[name].dtype, [type(cell) for cell in stranger[name]]) for name in study}))


def joined(*parts):
    """One column from several, in the dtype that pandas chooses, or as objects if it cannot choose."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return pd.concat([part for part in parts if len(part)], ignore_index=True)
        except (TypeError, ValueError, OverflowError, ArithmeticError, NotImplementedError):
            return objects([cell for part in parts for cell in part.tolist()])


def _inferred(cells):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return cells.infer_objects()
        except (TypeError, ValueError, OverflowError, ArithmeticError):
            return cells


def events_of(data, route="oral", roles=None, **dosing):
    return order_events(data, resolve(data, roles, ("id", "time", "amt")), Dosing(route, **dosing))


def stories(data, route="oral", roles=None):
    """All that is read about each subject, with nothing in it that tells where their rows stand in the table."""
    events = events_of(data, route, roles)
    records, told = events.records, []
    fields = {name: values for name, values in vars(records).items() if isinstance(values, np.ndarray)}
    del fields["subject"]
    for subject in range(records.n_subjects):
        rows, own = np.flatnonzero(records.subject == subject), records.subject[events.rows] == subject
        story = {name: values[rows].tolist() for name, values in fields.items()}
        story["faults"] = {fault: found[rows].tolist() for fault, found in records.faults.items() if found[rows].any()}
        story["order"] = np.searchsorted(rows, events.rows[own]).tolist()
        story["new period"], story["new segment"] = (
            (np.diff(n[own]) > 0).tolist() for n in (events.period, events.segment)
        )
        told.append(repr(story))
    return sorted(told)
