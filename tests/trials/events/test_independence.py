"""No subject's rows change what another's mean, and no cell raises or warns."""

import random
from datetime import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from events_support import CELLS, FORMS, ODD_CELLS, Unprintable, joined, neighbours, objects, plain_study, stories
from hypothesis import given, settings
from hypothesis import strategies as st
from support import noise_free

from pmxnoise import checks, datasets, trials
from pmxnoise.trials.events.cells import Column
from pmxnoise.trials.events.clock import read_lengths
from pmxnoise.trials.events.moments import read_moments

pytestmark = pytest.mark.filterwarnings("error")
STUDY = plain_study(2)
EVERY_FORM = [(name, place) for name in ("ID", "TIME", "DV", "EVID", "DVID") for place in range(len(FORMS[name]))]


def meanings(cells):
    """Everything that is ever asked of a cell, as one row for each."""
    column = Column(cells)
    answers = [column.numbers, column.present, column.flags, column.matching([1, "cp", 0, "2.0"]), read_lengths(column)]
    return np.column_stack([*answers, *read_moments(column)])


def alike(codes):
    return codes[:, None] == codes


def test_an_odd_cell_means_the_same_alone_as_among_all_the_others():
    alone = np.vstack([meanings(objects([cell])) for cell in ODD_CELLS])
    np.testing.assert_array_equal(meanings(objects(ODD_CELLS)), alone)


@pytest.mark.parametrize(("name", "place"), EVERY_FORM)
def test_no_added_cells_change_a_column_of_any_dtype(name, place):
    cells = FORMS[name][place](STUDY[name])
    others = [objects(ODD_CELLS), *map(pd.Series, ([None], [7], ["U"], [True], [np.float32(1)], [1j]))]
    others += [pd.Series([pd.Timestamp("1700-01-01", tz=zone)]) for zone in (None, "UTC")]
    for other in others:
        larger = joined(cells, other)
        if cells.dtype.kind == "i" and larger.dtype.kind in "fc" and cells.max() > 2**53:
            continue
        np.testing.assert_array_equal(meanings(larger)[: len(cells)], meanings(cells))
        for codes in ("identities", "labels"):
            assert (alike(getattr(Column(larger), codes)[: len(cells)]) == alike(getattr(Column(cells), codes))).all()


@given(st.lists(CELLS, min_size=1, max_size=6))
@settings(derandomize=True, deadline=None, max_examples=60)
def test_any_cell_means_the_same_alone(cells):
    np.testing.assert_array_equal(meanings(objects(cells)), np.vstack([meanings(objects([cell])) for cell in cells]))


@pytest.mark.parametrize(
    "extreme",
    [
        pa.array([0, 2**62], pa.timestamp("ms")),
        pa.array([0, 2**40], pa.timestamp("s", "Europe/Paris")),
        pa.array([0, 2**31 - 1], pa.date32()),
        pa.array([0, 2**62], pa.duration("s")),
        pa.array([0, 1], pa.time64("ns")),
        pa.array([1.0, np.nan], pa.float16()),
        pa.array([[1], None]),
        pa.array([b"1", b"\xff"]),
        pa.array([None, None]),
        pa.array([1.0, np.nan]).dictionary_encode(),
    ],
    ids=lambda array: str(array.type),
)
def test_a_value_that_python_cannot_hold_harms_no_other(extreme):
    for cells in (checks.frame("data", pa.table({"x": extreme})).x, pd.Series(pd.arrays.ArrowExtensionArray(extreme))):
        np.testing.assert_array_equal(meanings(cells)[:1], meanings(cells[:1]))


@pytest.mark.parametrize("name", ["ID", "TIME", "II", "DV", "CMT", "EVID", "DVID"])
def test_every_dtype_tells_the_same_story(name):
    expected = stories(STUDY)
    for form in FORMS[name]:
        assert stories(STUDY.assign(**{name: form(STUDY[name])})) == expected


@given(neighbours(2), st.sampled_from(["oral", "iv", "mixed"]))
@settings(derandomize=True, deadline=None, max_examples=120)
def test_each_subject_reads_the_same_alone_as_in_any_study(studies, route):
    study, stranger, larger = studies
    assert stories(larger, route) == sorted(stories(study, route) + stories(stranger, route))


CHOICES = {
    "TIME": [[0, 1, 1, 2, 24, 30], [8, 9.5, 20], ["08:00", "20:00", "26:00"], ["2026-03-16 08:00", "2026-03-17", 3]],
    "DAY": [[None], [1], [1, 2, 8], ["03/16/2026", "03/17/2026", "03/04/2026", 20260318]],
    "AMT": [[0, 0, 100], [0, 0, 0, 50]],
    "DV": [[1, 1.1], [0, 1, 9, "BLQ", "<2"]],
    "CMT": [[None], [None], [1], [1, 2], [2, 4, "depot"]],
    "ROUTE": [[None], [None], ["oral"], ["oral", "iv", "sc"], [1, 2]],
    "ANALYTE": [[None], ["a"], ["a"], ["a", "b"]],
    "OCC": [[None], [1, 2], ["A", "B", None]],
    "LLOQ": [[None, 0.5]],
    "NOTE": [["x", "y"], [1]],
    "IGNORED LINE": [[0], [0, 0, 0, 1]],
}


@pytest.mark.parametrize(
    ("route", "roles"), [("oral", None), ("mixed", trials.Roles(endpoints={"cp": "a"}, routes={"other": 2}))]
)
def test_dates_routes_and_analytes_are_settled_within_a_subject(route, roles):
    rng, subjects = random.Random(3), []
    for number in range(60):
        size = rng.randint(1, 10)
        cells = {name: rng.choices(rng.choice(pools), k=size) for name, pools in CHOICES.items()}
        subjects.append(pd.DataFrame({"ID": number, **cells}))
    alone = sorted(story for rows in subjects for story in stories(rows, route, roles))
    assert stories(pd.concat(subjects).sort_index(kind="stable"), route, roles) == alone


def test_labels_that_take_turns_are_settled_within_a_subject():
    rng, subjects = random.Random(1), []
    for number in range(40):
        size = rng.randint(1, 12)
        labels = rng.choice([["a", "b"] * 6, rng.choices([1, "b", None], k=12), rng.choices(["a", "metabolite"], k=12)])
        values = [rng.choice([1, 9]) if rng.random() < 0.3 else 9 ** (row % 2) for row in range(size)]
        doses = {"AMT": rng.choices([0, 5], [9, 1], k=size), "ADDL": rng.choice([0, 2]), "II": rng.choice([1, 9])}
        subjects.append(pd.DataFrame({"ID": number, "TIME": range(size), "DV": values, "X": labels[:size], **doses}))
    alone = sorted(story for rows in subjects for story in stories(rows))
    assert stories(pd.concat(subjects).sort_index(kind="stable")) == alone
    assert 5 < sum("analyte" in story for story in alone) < 35


def test_no_polars_column_makes_the_reading_fail():
    polars = pytest.importorskip("polars")
    twice = pd.concat([STUDY, STUDY[STUDY.AMT == 0]])
    extra = {"bytes": b"x", "list": ["a"], "struct": {"a": "b"}, "clock": time(8), "none": None}
    data = polars.DataFrame(twice.to_dict("list") | {name: [cell] * len(twice) for name, cell in extra.items()})
    assert stories(data) == stories(twice) and "2 of 2 subjects" in repr(trials.validate(data))


def test_a_failing_cell_is_spelled_alone():
    text = Column(objects([1.0, Unprintable(), " a ", None, 10**5000])).text
    assert text == ["1", "\N{REPLACEMENT CHARACTER}", "a", "", "1" + "0" * 5000]


def test_long_ids_stay_apart_beside_a_missing_one():
    data = STUDY.assign(ID=(STUDY.ID + 2**62).astype("Int64").mask(STUDY.index == 1))
    for table in (data, pa.Table.from_pandas(data)):
        assert len(stories(table)) == 2


@pytest.mark.parametrize("word", ["not done", "", "U", "7", "1.5", "TRUE", "2026-03-28 08:00:00+01:00"])
@pytest.mark.parametrize("name", ["TIME", "EVID", "SEX", "OCC", "DV"])
def test_one_subjects_cells_in_a_file_change_nobody_else(tmp_path, name, word):
    study = STUDY.assign(
        TIME=FORMS["TIME"][-1](STUDY.TIME), EVID=STUDY.EVID == 1, SEX=STUDY.SEX.map("{:.2f}".format)
    ).astype(str)
    read = []
    for data in (study, pd.concat([study, study[study.ID == "1"].assign(ID="x", **{name: word})])):
        data.to_csv(tmp_path / "study.csv", index=False)
        read.append(trials.read_events(tmp_path / "study.csv"))
    assert set(stories(read[0])) <= set(stories(read[1])) and stories(read[0]) == stories(STUDY)
    for data in read:
        assert Column(data.SEX).matching([1, 2])[: len(STUDY)].tolist() == (STUDY.SEX - 1).tolist()


@pytest.mark.parametrize("place", [0, 9])
def test_a_stray_note_in_a_column_without_a_heading_does_not_reach_the_release(tmp_path, place):
    study = datasets.theophylline().rename(columns={"DV": "CONC"})
    study.insert(0, "Obs", study.index + 1)
    public = []
    for note in (None, "withdrew"):
        with pd.ExcelWriter(tmp_path / "study.xlsx", engine="xlsxwriter") as book:
            study.to_excel(book, index=False, startcol=1)
            book.sheets["Sheet1"].write(len(study), place, note)
        release = noise_free(trials.read_events(tmp_path / "study.xlsx"))
        public.append((release.document(), list(release.generate(seed=1).data)))
    assert public[0] == public[1]


@pytest.mark.parametrize("dayfirst", [None, True])
def test_one_subjects_clock_times_do_not_decide_whether_others_dates_are_read(tmp_path, dayfirst):
    unsorted = ["03/04/2026,0,100,.", "05/04/2026,48,100,.", "03/04/2026,2,.,3", "05/04/2026,50,.,4"]
    lines = ["ID,DATE,TIME,AMT,DV", *(f"1,{row}" for row in unsorted)]
    told = []
    for stranger in ([], ["2,13/04/2026,08:00,100,."]):
        (tmp_path / "study.csv").write_text("\n".join([*lines, *stranger]))
        study = trials.read_events(tmp_path / "study.csv", dayfirst=dayfirst)
        told.append(stories(study[study.ID == 1]))
    assert told[0] == told[1] and "'time': [0.0, 48.0, 2.0, 50.0]" in told[0][0]
