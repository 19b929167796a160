import gzip
import random

import pandas as pd
import pyreadstat
import pytest
from support import DATA, factor

from pmxnoise import FileError, tables, trials

CLEAN = (DATA / "events" / "clean.csv").read_text()
CLOCK = (DATA / "events" / "clock_times.csv").read_text()


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


SPELLINGS = {
    "tabs with decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "pipes": CLEAN.replace(",", " | "),
    "old mac": CLEAN.replace("\n", "\r"),
    "quoted": "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
    "titles": "Study 12\nExported by A, B, C, D, E and F\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n2,0,", "\n\n,,,,\n2,0,") + ",,,,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "repeated header": CLEAN.replace("\n2,0,", "\nID,TIME,AMT,DV,EVID\n2,0,"),
    "units row": CLEAN.replace("EVID\n", "EVID\n-,h,mg,mg/L,-\n"),
    "comments": "# made by hand, twice\n" + CLEAN.replace("\n2,0,", "\n# next, one, a, b, c, d\n#2,1,0,9,0\n2,0,"),
    "footnote": CLEAN + "\nSource: the lab\n",
    "total row": CLEAN + "Total,99,960,50,3\n",
    "fenced": f"```csv\n{CLEAN}```\n",
    "padded cells": CLEAN.replace(",320,", ",\u00a0320\t,"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "spaces with a comment mark": "# " + CLEAN.replace(",,", ",.,").replace(",", "  "),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_table(saved, spelling):
    pd.testing.assert_frame_equal(trials.read_events(saved(SPELLINGS[spelling])), trials.read_events(saved(CLEAN)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(saved, encoding):
    text = "région;chiffre d'affaires\nÎle-de-France;12,5\nProvence-Alpes-Côte d'Azur;3\nRhône et Isère;4\n"
    assert tables.read_table(saved(text, encoding=encoding)).région[1] == "Provence-Alpes-Côte d'Azur"


def test_another_code_page(saved):
    path = saved("miasto;y\nŁódź;1\n", encoding="cp1250")
    assert tables.read_table(path, encoding="cp1250").miasto[0] == "Łódź"


def test_binary_formats(saved, tmp_path):
    clean = trials.read_events(saved(CLEAN))
    clean.to_parquet(tmp_path / "a.parquet")
    clean.set_index("ID").to_parquet(tmp_path / "b.parquet")
    pyreadstat.write_xport(clean, str(tmp_path / "a.XPT"), file_format_version=5)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Notes": ["see the next sheet"]}).to_excel(book, sheet_name="Notes", index=False)
        clean.to_excel(book, sheet_name="PK", index=False, startrow=2, startcol=1)
    for name in ("a.parquet", "b.parquet", "a.XPT", "a.xlsx"):
        pd.testing.assert_frame_equal(trials.read_events(tmp_path / name), clean, check_dtype=False)


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for year in (2025, 2026):
            pd.DataFrame({"a": ["007"], "b": [year + 0.125]}).to_excel(book, sheet_name=str(year), index=False)
    with pytest.raises(FileError, match="'2025', '2026'"):
        tables.read_table(tmp_path / "a.xlsx")
    assert tables.read_table(tmp_path / "a.xlsx", sheet="2026").values.tolist() == [["007", 2026.125]]


@pytest.mark.parametrize(
    "date", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%d%b%Y", "%Y%m%d", "%B %d, %Y", "%j"]
)
@pytest.mark.parametrize("clock", ["%H:%M:%S", "%I:%M %p"])
def test_dates_and_clock_times(saved, date, clock):
    data = pd.read_csv(saved(CLOCK))
    moments = pd.to_datetime(data.DATE + " " + data.TIME)
    text = data.assign(DATE=moments.dt.strftime(date), TIME=moments.dt.strftime(clock)).to_csv(index=False)
    assert trials.read_events(saved(text)).TIME.tolist() == [0, 0.5, 2, 6, 12, 24, 30] * 3


def test_timestamps_in_one_column_and_in_excel(saved, tmp_path):
    data = pd.read_csv(saved(CLOCK))
    moments = pd.to_datetime(data.pop("DATE") + " " + data.TIME)
    data.assign(TIME=moments).to_excel(tmp_path / "a.xlsx", index=False)
    data.assign(TIME=moments.dt.time, DATE=moments.dt.date).to_parquet(tmp_path / "a.parquet")
    iso = saved(data.assign(TIME=moments.dt.strftime("%Y-%m-%dT%H:%M:%S+01:00")).to_csv(index=False))
    for path in (tmp_path / "a.xlsx", tmp_path / "a.parquet", iso):
        assert factor(trials.read_events(path)) == pytest.approx(0.5, rel=1e-4)


def test_ambiguous_dates_are_not_guessed(saved):
    path = saved(CLOCK.replace("2026-03-16", "03/04/2026").replace("2026-03-17", "04/04/2026"))
    with pytest.raises(FileError, match=r"line 2 of column 'DATE'.*dayfirst"):
        trials.read_events(path)
    assert trials.read_events(path, dayfirst=True).TIME.max() == 30
    with pytest.raises(FileError, match="no DATE column"):
        trials.read_events(saved(pd.read_csv(saved(CLOCK)).drop(columns="DATE").to_csv(index=False)))


def test_a_long_file_reads_like_a_short_one(saved):
    rows = "".join(f"{row},{row},{row},N\n" for row in range(1, 30_000))
    table = tables.read_table(saved(f"firm,whole,y,region\n{rows}007, 5 ,NA,NA\n8,6,2.5,S\n"))
    assert table.dtypes.astype(str).tolist() == ["str", "int64", "float64", "str"]
    assert table.iloc[-2].dropna().tolist() == ["007", 5, "NA"] and table.y.sum() == sum(range(30_000)) + 2.5
    table.loc[0, "whole"] = 0


@pytest.mark.parametrize(
    "amounts",
    [
        ("1 234,50\u00a0€", "-12,00 €", "- €"),
        ("$1,234.50", "($12.00)", "$ -"),
        ("£ 1,234.50", "-£12", ""),
        ("€ 1.234,50", "€ -12", "NA"),
    ],
)
def test_money_formats(saved, amounts):
    table = tables.read_table(saved("firm;y\n" + "".join(f"A;{amount}\n" for amount in amounts)))
    pd.testing.assert_series_equal(table.y, pd.Series([1234.5, -12, None], name="y"))


@pytest.mark.parametrize("cells", [["$5", "€5"], ["€5", "€5 to €9"], ["€", "€€"]])
def test_mixed_currencies_and_labels_stay_text(saved, cells):
    assert tables.read_table(saved("firm;y\n" + "".join(f"A;{cell}\n" for cell in cells))).y.tolist() == cells


def test_ids_are_never_merged(saved):
    assert trials.read_events(saved("ID,TIME,DV\n1.1,0,1\n1.10,0,1\n01,0,1\n1,0,1\n")).ID.nunique() == 4


def test_codes_stay_codes(saved):
    text = "firm,country,nace,big,y,z\n007,NA,10.1,12345678901234567,NA,01\n12,FR,10.10,12345678901234568,2.5,2\n"
    table = tables.read_table(saved(text))
    assert table.iloc[0, :4].tolist() == ["007", "NA", "10.1", "12345678901234567"]
    assert table.y.isna().tolist() == [True, False]
    assert tables.read_table(saved("a,b\n1,2\n"), text="a").values.tolist() == [["1", 2]]


@pytest.mark.parametrize(
    "text", ['a,y\nN,"1,234.5"\nS,"2,000"', "a;y\nN;1.234,5\nS;2.000", "a;y\nN;1 234,5\nS;2\u00a0000"]
)
def test_grouped_thousands(saved, text):
    assert tables.read_table(saved(text)).y.tolist() == [1234.5, 2000]


@pytest.mark.parametrize(("text", "mark"), [("a;y\nN;5\nS;1.234", "."), ("a\ty\nN\t5\nS\t1,234", ",")])
def test_an_ambiguous_number_is_not_guessed(saved, text, mark):
    with pytest.raises(FileError, match=r"line 3 of column 'y'.*decimal="):
        tables.read_table(saved(text))
    assert tables.read_table(saved(text), decimal=mark).y[1] == 1.234
    assert tables.read_table(saved(text), decimal=",."[mark == ","]).y[1] == 1234


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("", "a.csv", "empty"),
        ("1,2\n3,4\n", "a.csv", "Add a header"),
        ("a,a\n1,2\n", "a.csv", "'a' more than once"),
        ("a,b\n1,2\n1,2\n3,4,5\n1,2\n", "a.csv", "Line 4 has 3 fields"),
        ('a,b\n1,"2\n3,4\n', "a.csv", "quotation mark"),
        ("a b c\n1 2 3\n1 2\n1 2 3\n", "a.txt", "Line 3 has 2 fields"),
        ("a,b", "a.xlsx", "damaged"),
        ("a,b", "a.parquet", "damaged"),
        ("a,b", "a.xpt", "damaged"),
    ],
)
def test_broken_files_are_named(saved, text, name, message):
    with pytest.raises(FileError, match=message):
        tables.read_table(saved(text, name))


def test_what_is_no_table_file(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(CLEAN.encode(), mtime=0))
    (tmp_path / "a.csv").write_bytes(CLEAN.encode("utf-16-le"))
    for path, message in (
        (tmp_path / "a.gz", "not a text file"),
        (tmp_path / "a.csv", "another encoding"),
        (tmp_path / "b.csv", "no file"),
        (tmp_path, "no file"),
    ):
        with pytest.raises(FileError, match=message):
            tables.read_table(path)


def test_hierarchies(saved):
    frame = tables.read_hierarchy(saved(" C\r\n@ 01\r\n@@01.1 \r\n@@01.10\r\n@11\r\n\r\nNA\r\n", "a.hrc"))
    assert frame.values.tolist() == [["C", "01", "01.1"], ["C", "01", "01.10"], ["C", "11", "11"], ["NA"] * 3]
    for text, message in (
        ("C\n@@1\n", "Line 2 .* skips a level"),
        ("A\n@1\nB\n@1\n", "'1' stands twice"),
        ("", "no codes"),
    ):
        with pytest.raises(FileError, match=message):
            tables.read_hierarchy(saved(text, "a.hrc"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_labels_full_of_symbols_are_not_garbled(saved, encoding):
    rng = random.Random(0)
    letters = "€£µ°±²×–éÉøñßçüabZ" + "≥≤ρŁ東京Жλ" * (encoding != "cp1252")
    for _ in range(150):
        labels = ["".join(f"{rng.choice(letters)}{rng.choice('x-5')}" for _ in range(rng.randint(1, 4))) for _ in "ab"]
        path = saved("firm;y\n" + "".join(f"{label};1\n" for label in labels), encoding=encoding)
        assert tables.read_table(path, text="firm").firm.tolist() == labels


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("title", ["", "Register 2026\n", "Turnover, by firm; provisional\n\n"])
def test_registers_with_awkward_labels_read_back(saved, separator, title):
    rng = random.Random(0)
    words = ["A, B", "x;y", "a|b", "a\tb", "5 to 9", "NA", "O'Neil", '3" pipe', "#1", "250+", "St. Louis, MO"]
    for _ in range(15):
        labels = rng.sample(words, 3) * rng.randint(1, 9)
        data = pd.DataFrame({"firm": "F1", "label": labels, "y": [rng.randint(1, 10**6) / 100 for _ in labels]})
        data = data[rng.sample(list(data), 3)]
        text = data.to_csv(sep=separator, decimal=rng.choice(".,"), index=False)
        pd.testing.assert_frame_equal(tables.read_table(saved(title + text)), data)
