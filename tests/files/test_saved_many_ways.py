"""One table reads the same however it is saved, and one more subject changes nobody else's cells in silence."""

import csv
import gzip
import io
import random

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from pmxnoise import FileError, tables, trials
from pmxnoise.columns import as_codes
from pmxnoise.trials.events.cells import Column

LABELS = ["A, B", "x;y", "a|b", "a\tb", "5 to 9", "NA", "O'Neil", '3" pipe', "#1", "250+", "St. Louis, MO", "Rhône"]
CODES = ["007", "1E5", "12345678901234567", "01.10"]


def delimited(rows, separator, quoting=csv.QUOTE_MINIMAL, end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end).writerows(rows)
    return text.getvalue()


def save_workbook(path, rows, top=0, left=0):
    with xlsxwriter.Workbook(path, {"in_memory": True, "strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for place, row in enumerate(rows):
            sheet.write_row(top + place, left, row)
    return path


def save_somehow(rng, data, folder):
    way = rng.choice(["text"] * 8 + ["workbook", "parquet"])
    if way == "parquet":
        data.to_parquet(folder / "a.parquet")
        return folder / "a.parquet"
    mark, group = rng.choice([(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0"), (".", "'")])
    missing = rng.choice(["", ".", "NA", "#N/A"])

    def spelled(cell):
        if not isinstance(cell, float) or (way == "workbook" and rng.random() < 0.7 and not np.isnan(cell)):
            return cell
        return missing if np.isnan(cell) else f"{cell:,.2f}".translate({ord(","): group, ord("."): mark})

    rows = [list(data), *([spelled(cell) for cell in row] for row in data.to_numpy(object).tolist())]
    rows.insert(rng.randint(2, len(rows)), rng.choice([[], [""] * data.shape[1], list(data)]))
    above = rng.choice([[], [["Register 2026"]], [["Turnover, by firm; provisional"], []], [["Year", "2026"], []]])
    below = rng.choice([[], [[], []], [[], ["Source: the office"]]])
    if way == "workbook":
        return save_workbook(folder / "a.xlsx", above + rows + below, rng.randint(0, 2), rng.randint(0, 2))
    rows = [[*row, ""] for row in rows] if rng.random() < 0.2 else rows
    quoting, end = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n", "\r"])
    text = delimited(above + rows + below, rng.choice(",;\t|"), quoting, end)
    content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    path = folder / rng.choice(["a.csv", "a.txt", "a.csv.gz"])
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


@pytest.mark.parametrize("seed", range(4))
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(60):
        labels = rng.sample(LABELS, 3) * rng.randint(1, 9)
        amounts = [rng.randint(-(10**5), 10 ** rng.randint(2, 9)) / 100 for _ in labels]
        amounts[rng.randrange(len(labels))] = rng.choice([np.nan, 0.25])
        data = pd.DataFrame({"ID": rng.choices(CODES, k=len(labels)), "label": labels, "TIME": 1, "DV": amounts})
        data = data[["ID", *rng.sample(["label", "TIME", "DV"], 3)]]
        path = save_somehow(rng, data, tmp_path)
        pd.testing.assert_frame_equal(tables.read_table(path), data)
        pd.testing.assert_frame_equal(trials.read_events(path), data)


# Each list is one way to write a column for three rows of a subject.
COLUMNS = {
    "ID": [
        ["41"] * 3,
        ["41.0", "41.00", "41"],
        ["041"] * 3,
        ["4.10"] * 3,
        ["4.1000E+01"] * 3,
        ["Zoé"] * 3,
        ["#1", "#1", "#3"],
    ],
    "TIME": [["0", "1.5", "24"], ["0", "1,5", "24"], ["08:00", "09:30", "20:00"], ["8", "9.500", "20"]],
    "DATE": [[""] * 3, ["03/04/2026"] * 2 + ["04/04/2026"], ["13/04/26"] * 2 + ["14/04/26"], ["2026-03-04"] * 3],
    "DV": [
        [".", "1.500", "2.250"],
        ["", "1,500", "2,250"],
        ["NA", "1,5", "2,250"],
        ["", "1.234,5", "2.000"],
        ["0", "1.5", "BLQ"],
        ["", "1.5\u00a0", "2\u00a0"],
    ],
    "SEX": [["1.00"] * 3, ["1,0"] * 3, ["01"] * 3, ["Fé"] * 3, ["NA"] * 3, ["1E5"] * 3, ["€1"] * 3],
}
ODD_CELLS = [
    *[
        "U",
        "",
        ".",
        "NA",
        "2",
        "2.5",
        "2,5",
        "1.000",
        "1,000",
        "1.234,5",
        "1,234.5",
        "1.234.567",
        "007",
        "1E5",
        "$2",
        "é",
    ],
    *["9" * 30, "1e999", "13/04/2026", "04/13/2026", "25:00", "2026-03-04 08:00", "ID", "TIME", "DV", "Total", "#2"],
    *['"', 'a"b', "a;b;c;d;e;f", "a\tb\tc\td\te\tf", "a|b|c|d|e|f", "a\nb"],
]
LEVELS = [["NA", 1, "Fé"], ["1.00", "01", "1E5", "€1"]]


def meanings(frame):
    """All that calibration can learn from the rows of the subjects who were there first."""
    theirs = (Column(frame["OLD"]).numbers == 77) if "OLD" in frame else np.zeros(len(frame), bool)
    index, codes = as_codes(frame["ID"])
    found = {"ID": [codes[place] for place in index[theirs]]}
    for name in ("TIME", "DV", "SEX"):
        column = Column(frame[name])
        found[name] = [column.numbers[theirs], *(column.matching(levels)[theirs] for levels in LEVELS)]
    return found


@pytest.mark.parametrize("seed", range(3))
def test_one_more_subject_changes_no_other_cell_in_silence(tmp_path, seed):
    rng, compared = random.Random(seed), 0
    for _ in range(40):
        names = rng.sample([*COLUMNS, "OLD"], 6)
        cells = {name: rng.choice(ways) for name, ways in COLUMNS.items()} | {"OLD": ["77"] * 3}
        rows = [list(row) for row in zip(*(cells[name] for name in names), strict=True)]
        separator, encoding = rng.choice([",", ";", "\t", "workbook"]), rng.choice(["utf-8", "cp1252"])

        def read(added, place, names=names, rows=rows, separator=separator, encoding=encoding):
            if separator == "workbook":
                return trials.read_events(
                    save_workbook(tmp_path / "a.xlsx", [names, *rows[:place], *added, *rows[place:]])
                )
            raw = "".join(separator.join(row) + "\n" for row in added)
            new = rng.choice([raw, delimited(added, separator)]).encode(rng.choice(["utf-8", "cp1252"]))
            before, after = (
                delimited(part, separator).encode(encoding) for part in ([names, *rows[:place]], rows[place:])
            )
            (tmp_path / "a.csv").write_bytes(before + new + after)
            return trials.read_events(tmp_path / "a.csv")

        try:
            alone = meanings(read([], 0))
        except FileError:
            continue
        assert len(alone["ID"]) == 3
        for _ in range(8):
            row = {name: rng.choice(ways)[1] for name, ways in COLUMNS.items()} if rng.random() < 0.3 else {}
            row = (
                {name: ways[1] for name, ways in cells.items()}
                | row
                | {"ID": rng.choice(["2", "3", "X", "02"]), "OLD": "0"}
            )
            row |= {name: rng.choice(ODD_CELLS) for name in rng.sample(list(COLUMNS), rng.randint(1, 2))}
            try:
                together = read([[row[name] for name in names]] * rng.choice([1, 2, 210]), rng.randint(0, 3))
            except FileError:
                continue
            np.testing.assert_equal(meanings(together), alone, err_msg=f"{cells} and {row}")
            compared += 1
    assert compared > 20


def test_one_unknown_sex_leaves_the_others_their_level(saved):
    study = trials.read_events(saved("ID,TIME,DV,SEX\n1,0,1,1.00\n2,0,1,2.00\n3,0,1,U\n"))
    assert study.SEX.tolist() == ["1", "2", "U"]


def test_one_row_in_another_encoding_is_asked_about(tmp_path):
    (tmp_path / "a.csv").write_bytes("ID,TIME,DV,SITE\n1,0,1,Zürich\n".encode() + "2,0,1,Genève\n".encode("cp1252"))
    with pytest.raises(FileError, match=r"'SITE'.*encoding="):
        trials.read_events(tmp_path / "a.csv")
