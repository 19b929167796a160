"""The array code against a plain loop over one subject, and against studies whose periods are known."""

import random

import numpy as np
import pandas as pd
import pytest
from events_support import events_of

CHOICES = {
    "EVID": [None] * 6 + [0] * 6 + [1, 1, 2, 3, 4, 101],
    "AMT": [0, 0, 0, None, 100, 50],
    "DV": [None, 0, 1.5, 2.5, -99, "BLQ", "<0.5"],
    "MDV": [0] * 5 + [1],
    "RATE": [0, 0, None, 25],
    "TINF": [None, None, 0, 4],
    "II": [12] * 9 + [0],
    "ADDL": [0, 0, 0, 2],
    "SS": [0] * 6 + [1, 2, 3],
}


def read_by_hand(rows):
    """One subject's events under an IV model, each with its segment, or None if the subject is unusable."""
    events, segment = [], 0
    for row in sorted(rows, key=lambda row: row["TIME"]):
        amount, rate, evid = row["AMT"] or 0, row["RATE"] or 0, row["EVID"]
        always_infused = row["SS"] > 0 and amount == 0 and rate > 0
        gives_drug = amount > 0 or always_infused
        if evid is None:
            dose, sample = gives_drug, not gives_drug or row["DV"] not in (None, 0)
        else:
            dose, sample = evid in (1, 4, 101) and gives_drug, evid == 0
            if evid in (1, 4, 101) and row["AMT"] is None and not always_infused:
                return None
        if dose and not always_infused and (row["ADDL"] or row["SS"]) and not row["II"]:
            return None
        sample, reset = sample and not row["MDV"], evid in (3, 4)
        if not (dose or sample or reset):
            continue
        if events and (reset or (dose and row["SS"] in (1, 3))):
            segment += 1
        if dose and not rate and row["TINF"]:
            rate = amount / row["TINF"]
        measured, censored = sample and row["DV"] in (0, 1.5, 2.5), sample and row["DV"] in ("BLQ", "<0.5")
        events.append((row["TIME"], segment, dose and (amount, rate), measured and row["DV"], censored))
    return events


def read_by_arrays(events, subject):
    records = events.records
    own = records.subject[events.rows] == subject
    return [
        (
            records.time[row],
            segment - events.segment[own][0],
            records.is_dose[row] and (records.amount[row], records.rate[row]),
            records.is_measured[row] and records.value[row],
            records.censored[row],
        )
        for row, segment in zip(events.rows[own], events.segment[own], strict=True)
    ]


def interleaved(rng, subjects):
    """One table in which each subject's rows keep their order."""
    turns = [number for number, rows in enumerate(subjects) for _ in rows]
    rng.shuffle(turns)
    waiting = [iter(rows) for rows in subjects]
    return pd.DataFrame([{"ID": number, **next(waiting[number])} for number in turns])


def test_rows_mean_what_a_plain_loop_says():
    rng = random.Random(1)
    subjects = [
        [
            {"TIME": time, **{name: rng.choice(cells) for name, cells in CHOICES.items()}}
            for time in range(rng.randint(1, 8))
        ]
        for _ in range(600)
    ]
    events = events_of(interleaved(rng, subjects), "iv")
    expected = [read_by_hand(rows) for rows in subjects]
    assert 30 < expected.count(None) < 200
    assert [read_by_arrays(events, subject) for subject in range(600)] == [rows or [] for rows in expected]


def crossover(rng, marked_by):
    """A subject's rows in their true order, each with its true period."""
    rows = []
    for period in range(rng.randint(1, 3)):
        start = {"TIME": 0, "AMT": 100, "EVID": 4 if marked_by == "reset" and period else 1}
        samples = [{"TIME": time, "AMT": 0, "EVID": 0} for time in sorted(rng.sample(range(1, 30), rng.randint(1, 4)))]
        rows += [{**row, "DV": 1.0, "OCC": period + 1, "truth": period} for row in (start, *samples)]
    return [{**row, "place": place} for place, row in enumerate(rows)]


@pytest.mark.parametrize("marked_by", ["reset", "dosing", "occasion", "occasion, shuffled", "occasion, sorted by time"])
def test_periods_and_order_are_recovered(marked_by):
    rng = random.Random(2)
    subjects = [crossover(rng, marked_by) for _ in range(200)]
    if "shuffled" in marked_by:
        subjects = [rng.sample(rows, len(rows)) for rows in subjects]
    if "sorted" in marked_by:
        subjects = [sorted(rows, key=lambda row: row["TIME"]) for rows in subjects]
    data = interleaved(rng, subjects)
    events = events_of(data if "occasion" in marked_by else data.drop(columns="OCC"))
    expected = data.sort_values(["ID", "place"])
    assert events.rows.tolist() == expected.index.tolist()
    assert (np.diff(events.period) > 0).tolist() == (expected[["ID", "truth"]].diff() != 0).any(axis=1)[1:].tolist()
