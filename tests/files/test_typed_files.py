"""Workbooks, Parquet, and the files of SAS, Stata and SPSS."""

import datetime as dt
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter
from pyarrow import parquet
from support import DATA, outside_file

from pmxnoise import FileError, tables, trials

CLEAN = (DATA / "events" / "clean.csv").read_text()


@pytest.fixture
def workbook(tmp_path):
    def save(rows, merges=(), **cells):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for span in merges:
            book.active.merge_cells(span)
        for address, value in cells.items():
            book.active[address] = value
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_binary_formats(saved, tmp_path):
    clean = trials.read_events(saved(CLEAN))
    clean.to_parquet(tmp_path / "a.parquet")
    clean.set_index("ID").to_parquet(tmp_path / "b.parquet")
    pyreadstat.write_xport(clean, str(tmp_path / "a.XPT"), file_format_version=5)
    pyreadstat.write_dta(clean, str(tmp_path / "a.dta"))
    clean.to_stata(tmp_path / "old.dta", version=114, write_index=False)
    pyreadstat.write_sav(clean, str(tmp_path / "a.sav"))
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Notes": ["see the next sheet"]}).to_excel(book, sheet_name="Notes", index=False)
        clean.to_excel(book, sheet_name="PK", index=False, startrow=2, startcol=1)
    for name in ("a.parquet", "b.parquet", "a.XPT", "a.dta", "old.dta", "a.sav", "a.xlsx"):
        pd.testing.assert_frame_equal(trials.read_events(tmp_path / name), clean, check_dtype=False)


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for year in (2025, 2026):
            pd.DataFrame({"a": ["007"], "b": [year + 0.125]}).to_excel(book, sheet_name=str(year), index=False)
    with pytest.raises(FileError, match="'2025', '2026'"):
        tables.read_table(tmp_path / "a.xlsx")
    assert tables.read_table(tmp_path / "a.xlsx", sheet="2026").values.tolist() == [["007", 2026.125]]


def test_a_file_written_by_sas():
    path = outside_file("iris.sas7bdat")
    table = tables.read_table(path)
    pd.testing.assert_frame_equal(table, pd.read_sas(path, encoding="latin-1"), check_dtype=False)
    assert table.shape == (150, 5) and table.iloc[:, 0].sum() == pytest.approx(876.5)


@pytest.mark.parametrize(
    ("ending", "form", "per_hour"),
    [
        ("xpt", "TIME8.", 3600),
        ("xpt", "HHMM5.", 3600),
        ("xpt", "HOUR5.", 3600),
        ("xpt", "DATETIME20.", 3600),
        ("sav", "TIME8", 3600),
        ("dta", "%tcHH:MM", 3_600_000),
        ("dta", "%tc", 3_600_000),
        ("dta", "%tcDDmonCCYY_HH:MM", 3_600_000),
    ],
)
def test_a_time_format_keeps_its_days(tmp_path, ending, form, per_hour):
    write = {"xpt": pyreadstat.write_xport, "sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta}[ending]
    data = pd.DataFrame({"ID": 1.0, "TIME": [0.0, 26 * per_hour, 54 * per_hour], "DV": 1.0})
    write(data, str(tmp_path / f"a.{ending}"), variable_format={"TIME": form})
    assert trials.read_events(tmp_path / f"a.{ending}").TIME.tolist() == [0, 26, 54]


def test_the_encoding_reaches_the_sas_reader(tmp_path):
    path = tmp_path / "a.xpt"
    pyreadstat.write_xport(pd.DataFrame({"CITY": ["XXXX"], "Y": [1.0]}), str(path))
    path.write_bytes(path.read_bytes().replace(b"XXXX", "Łódź".encode("cp1250")))
    with pytest.raises(FileError, match="encoding="):
        tables.read_table(path)
    assert tables.read_table(path, encoding="cp1250").CITY[0] == "Łódź"


def test_a_typed_cell_keeps_its_type(workbook):
    day = dt.datetime(2026, 3, 16)
    rows = [["code", "y", "mixed", "day", "ok"], ["10.10", 1.125, "2,5", day, True], ["12", 2, 1.125, day, False]]
    for options in ({}, {"decimal": ",", "text": "code"}):
        assert tables.read_table(workbook(rows), **options).to_dict("list") == {
            "code": ["10.10", "12"],
            "y": [1.125, 2],
            "mixed": [2.5, 1.125],
            "day": [day, day],
            "ok": [True, False],
        }


def test_a_merged_code_repeats_and_a_merged_amount_is_refused(workbook):
    path = workbook([["ID", "TIME", "AMT", "WT"], [1, 0, 320, 70], [None, 1]], ["A2:A3", "D2:D3"])
    assert trials.read_events(path).iloc[1].dropna().to_dict() == {"ID": 1, "TIME": 1, "WT": 70}
    with pytest.raises(FileError, match=r"line 2 of column 'WT' is merged.*text="):
        tables.read_table(path)
    assert tables.read_table(path, text="WT").WT.tolist() == ["70", "70"]
    with pytest.raises(FileError, match="'AMT' is merged"):
        trials.read_events(workbook([["ID", "TIME", "AMT"], [1, 0, 320], [1, 1]], ["C2:C3"]))


def test_a_merged_amount_is_refused_in_the_old_excel_format(workbook, libreoffice):
    path = workbook([["firm", "region", "x"], ["A", "N", 500], ["B", "N"], ["C", "S", 3]], ["C2:C3"])
    libreoffice("xls", path.name)
    with pytest.raises(FileError, match="'x' is merged"):
        tables.read_table(path.with_suffix(".xls"))


def test_a_single_column_is_found_behind_an_empty_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet()
        book.add_worksheet().write_column(0, 0, ["y", 1, 2])
    assert tables.read_table(tmp_path / "a.xlsx").y.tolist() == [1, 2]


@pytest.mark.parametrize("is_from_pandas", [False, True])
def test_a_missing_id_in_parquet_rounds_no_other(tmp_path, is_from_pandas):
    ids = pd.Series([2**60, 2**60 + 1, None], dtype=object)
    table = pa.table(pd.DataFrame({"ID": ids, "TIME": 0.0, "DV": 1.0}))
    parquet.write_table(table if is_from_pandas else table.replace_schema_metadata(), tmp_path / "a.parquet")
    assert [int(cell) for cell in trials.read_events(tmp_path / "a.parquet").ID[:2]] == [2**60, 2**60 + 1]


def test_merged_cells_and_durations_in_an_open_document(tmp_path):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        cell("firm") + cell("region"),
        cell("A") + cell("North", 'table:number-rows-spanned="2"'),
        cell("B") + "<table:covered-table-cell/>",
        cell("C") + "<table:table-cell/>",
        cell("D") + '<table:table-cell office:value-type="time" office:time-value="PT154H30M00S"/>',
        cell("E") + '<table:table-cell office:value-type="time" office:time-value="-PT00H30M00S"/>',
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    content = (
        f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="Firms">'
        f'<table:table-row table:number-rows-repeated="3">{gap}</table:table-row>'
        + "".join(f"<table:table-row>{gap}{row}</table:table-row>" for row in rows)
        + "</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", content)
    regions = tables.read_table(tmp_path / "a.ods").region.fillna("").tolist()
    assert regions == ["North", "North", "", dt.timedelta(hours=154.5), dt.timedelta(hours=-0.5)]


@pytest.mark.parametrize("address", ["A1048576", "C1048576", "XFD1048576"])
def test_a_stray_cell_far_away_is_a_note(workbook, address):
    path = workbook([["firm", "region", "y"], ["A", "N", 1], ["B", None, 2]], ["B2:B3"], **{address: "x"})
    assert tables.read_table(path).to_dict("list") == {"firm": ["A", "B"], "region": ["N", "N"], "y": [1, 2]}


def test_lines_keep_their_numbers_beyond_a_gap(workbook):
    with pytest.raises(FileError, match="line 900000 of column 'y'"):
        tables.read_table(workbook([["firm", "y"], ["A", 1]], A900000="B", B900000="1,500"))


def test_a_workbook_that_is_only_a_zip_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("a.csv", CLEAN)
    with pytest.raises(FileError, match="damaged"):
        tables.read_table(tmp_path / "a.xlsx")


def test_excel_clock_times_go_past_midnight(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "h:mm"})
        sheet.write_row(0, 0, ["ID", "DV", "TIME"])
        for row, hours in enumerate([0, 2, 24, 26, 54], start=1):
            sheet.write_row(row, 0, [1, 1])
            sheet.write_number(row, 2, hours / 24, clock)
    assert trials.read_events(tmp_path / "a.xlsx").TIME.tolist() == [0, 2, 24, 26, 54]


def test_a_spreadsheet_error_is_not_taken_for_an_empty_cell(workbook):
    assert tables.read_table(workbook([["firm", "y"], ["A", 1.5], ["B", "#DIV/0!"]])).y.tolist() == ["1.5", "#DIV/0!"]
    assert tables.read_table(workbook([["firm", "y"], ["A", 1.5], ["B", "#N/A"]])).y.isna().tolist() == [False, True]


def test_a_ditto_mark_is_no_label(workbook):
    path = workbook([["ID", "TIME", "DV"], [1, 0, 1], ['"', 1, 1]])
    for read in (tables.read_table, trials.read_events):
        with pytest.raises(FileError, match="Line 3 of column 'ID' has a ditto mark"):
            read(path)
        assert read(path, text=["ID"]).ID.tolist() == ["1", '"']
