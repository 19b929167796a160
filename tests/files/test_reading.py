import bz2
import csv
import gzip
import io
import lzma
import random
import zipfile

import pandas as pd
import pytest
from support import DATA, SECRET, factor

from pmxnoise import FileError, InputError, tables, trials

CLEAN = (DATA / "events" / "clean.csv").read_text()
CLOCK = (DATA / "events" / "clock_times.csv").read_text()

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
    "units row further down": CLEAN.replace("\n2,0,", "\n-,h,mg,mg/L,-\n2,0,"),
    "comments": "# made by hand, twice\n" + CLEAN.replace("\n2,0,", "\n# next, one, a, b, c, d\n#2,1,0,9,0\n2,0,"),
    "footnote": CLEAN + "\nSource: the lab\n",
    "total row": CLEAN + "Total,99,960,50,3\n",
    "fenced": f"```csv\n{CLEAN}```\n",
    "padded cells": CLEAN.replace(",320,", ",\u00a0320\t,"),
    "end-of-file mark": CLEAN + "\x1a",
    "group names above": "Who,,Given,Seen,\n" + CLEAN,
    "Fortran": CLEAN.replace(",320,", ",3.2D+02,").replace(",0.5,", ",5.0d-01,").replace("1,0,3", "1,0.0000-100,3"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "spaces with a comment mark": "# " + CLEAN.replace(",,", ",.,").replace(",", "  "),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_table(saved, spelling):
    pd.testing.assert_frame_equal(
        trials.read_events(saved(SPELLINGS[spelling])),
        trials.read_events(saved(CLEAN)),
        check_dtype=spelling != "Fortran",
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(saved, encoding):
    text = "région;chiffre d'affaires\nÎle-de-France;12,5\nProvence-Alpes-Côte d'Azur;3\nRhône et Isère;4\n"
    assert tables.read_table(saved(text, encoding=encoding)).région[1] == "Provence-Alpes-Côte d'Azur"


def test_another_code_page(saved):
    path = saved("miasto;y\nŁódź;1\n", encoding="cp1250")
    assert tables.read_table(path, encoding="cp1250").miasto[0] == "Łódź"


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
        assert factor(trials.read_events(path)) == pytest.approx(0.5, rel=0.01)


def test_clock_times_in_the_unit_of_the_model(saved):
    assert trials.read_events(saved(CLOCK), time_unit="min").TIME[:3].tolist() == [0, 30, 120]


def test_ambiguous_dates_are_not_guessed(saved):
    path = saved(CLOCK.replace("2026-03-16", "03/04/2026").replace("2026-03-17", "04/04/2026"))
    with pytest.raises(FileError, match=r"'DATE'.* line \d+ .*dayfirst"):
        trials.read_events(path)
    assert trials.read_events(path, dayfirst=True).TIME.max() == 30
    with pytest.raises(FileError, match="no DATE"):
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


def test_a_signed_id_keeps_its_zeros_among_plain_ones(saved):
    rows = "ID,TIME,DV\n" + "7,0,1\n" * 300 + "-7,0,1\n-007,0,1\n"
    assert trials.read_events(saved(rows)).ID.unique().tolist() == ["7", "-7", "-007"]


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
        ("a,a\n1,2\n", "a.csv", "Columns 1 and 2 have the same name"),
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_labels_full_of_symbols_are_not_garbled(saved, encoding):
    rng = random.Random(0)
    letters = "€£µ°±²×–éÉøñßçüabZ" + "≥≤ρŁ東京Жλ" * (encoding != "cp1252")
    for _ in range(150):
        labels = ["".join(f"{rng.choice(letters)}{rng.choice('x-5')}" for _ in range(rng.randint(1, 4))) for _ in "ab"]
        path = saved("firm;y\n" + "".join(f"{label};1\n" for label in labels), encoding=encoding)
        assert tables.read_table(path, text="firm").firm.tolist() == labels


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "latin-1", "mac-roman"])
def test_a_declared_encoding_wins(saved, encoding):
    path = saved("région,y\nÃ©,1\n", encoding=encoding)
    assert tables.read_table(path, encoding=encoding).to_dict("records") == [{"région": "Ã©", "y": 1}]


def test_a_wrong_declared_encoding_is_named_however_late_it_shows(saved, monkeypatch):
    monkeypatch.setattr("pmxnoise.files.text.delimited._BLOCK_BYTES", 100)
    with pytest.raises(FileError, match="another encoding="):
        tables.read_table(saved("firm,y\n" + "Acme,1\n" * 500 + "Café,2\n", encoding="cp1252"), encoding="utf-8")


def test_compressed_text(saved, tmp_path):
    for ending, packer in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        (tmp_path / f"a.csv.{ending}").write_bytes(packer.compress(CLEAN.encode("utf-16")))
    with zipfile.ZipFile(tmp_path / "a.csv.zip", "w") as archive:
        archive.writestr("folder/a.csv", CLEAN)
    for ending in ("gz", "bz2", "xz", "zip"):
        assert trials.read_events(tmp_path / f"a.csv.{ending}").equals(trials.read_events(saved(CLEAN)))
    with zipfile.ZipFile(tmp_path / "a.csv.zip", "a") as archive:
        archive.writestr("b.csv", CLEAN)
    with pytest.raises(FileError, match="holds 2 files"):
        trials.read_events(tmp_path / "a.csv.zip")


def test_the_size_limit_holds_for_unpacked_text(tmp_path, monkeypatch):
    monkeypatch.setattr("pmxnoise.files.reading.MAX_FILE_BYTES", 1000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a,b\n" * 1000))
    with pytest.raises(FileError, match="unpacked bytes"):
        tables.read_table(tmp_path / "a.gz")


def test_what_is_no_table_file(tmp_path):
    (tmp_path / "Study.csv").write_bytes(CLEAN.encode("utf-16-le"))
    (tmp_path / "notes.bin").write_bytes(gzip.compress(CLEAN.encode(), mtime=0))
    for name, message in (
        ("notes.bin", "not a text file"),
        ("Study.csv", "another encoding"),
        ("stduy.csv", "The nearest name is 'Study.csv'"),
        ("gone/a.csv", "folder does not exist"),
        ("", "no file"),
    ):
        with pytest.raises(FileError, match=message):
            tables.read_table(tmp_path / name)


def test_a_missing_file_names_the_folder_searched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileError) as error:
        trials.read_events("study.csv")
    assert str(tmp_path) in str(error.value)


@pytest.mark.parametrize("option", [{"sep": ";;"}, {"sep": 1}, {"header": 0}, {"decimal": ";"}, {"text": "z"}])
def test_bad_options_are_named(saved, option):
    with pytest.raises(InputError, match=next(iter(option))):
        tables.read_table(saved("a,b\n1,2\n"), **option)


@pytest.mark.parametrize(
    "text",
    [
        "Acme,North,1.5\nBolt,South,2.5\n",
        "Acme,Acme,1.5\nBolt,South,secret\nCog,South,2\n",
        "firm,region,\nAcme,North,late\nBolt,South,ok\n",
        "firm,region,y,\nAcme,North,secret,ok\nBolt,South,2,ok\n",
        "firm,region,y,\n,,,note\nAcme,North,1,ok\nBolt,South,2,ok\n",
        "Acme,North,2024-01-02\nBolt,South,2024-01-03\n",
        "Acme,North,NA\nBolt,South,2\nCog,East,3\n",
        "Acme,North,c\nBolt,South,2\nCog,North,3\n",
        "Acme,F17,large\nBolt,F204,small\n",
        *(f"Acme,North,{cell}\nBolt,South,13\nCog,East,5\n" for cell in [":", "..", "", "12.5 p", "[c]", "n.a."]),
        "Acme,North,x\nBolt,South,13\nCog,East,x\nDyn,West,4\n",
        "# firm,region,turnover\nAcme,North,x\nBolt,South,13\nCog,East,5\n",
        "firm,2024,\nAcme,x,North\nBolt,13,South\nCog,5,East\n",
        "city\nAcme Town\nBolt Hill\nCog End\n",
    ],
)
def test_a_data_row_is_neither_taken_for_the_header_nor_quoted(saved, text):
    with pytest.raises(FileError, match="header=") as error:
        tables.read_table(saved(text))
    assert "Acme" not in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        "firm,x1,Y\nA,1,Y\nfirm,x1,Y,\nB,2,N\n",
        "ID,Na,K,Cl\n1,140,4.1,100\n",
        "region,Yes,No,N/A\nNorth,1,2,3\n",
        "id,Car,Bus,Other\n1,Car,,\n2,,Bus,\n3,Car,Bus,Other\n4,Car,Bus,Other\n",
        "id,smoker,male,wt\nA,smoker,male,70\nB,never,female,80\n",
        "region,2020,2021\nN,1,2\nS,2020,4\n",
        "Patient,Na,K\nA,140,4.1\nB,138,3.9\n",
    ],
)
def test_a_heading_that_resembles_a_cell_is_still_one(saved, text):
    assert ",".join(tables.read_table(saved(text))) == text.split("\n")[0]


@pytest.mark.parametrize("heading", ["nace", "NACE Rev. 2", "nace_r2", "NaceCode", "SIC 2007", "activity"])
@pytest.mark.parametrize("codes", [["10.10", "310.20"], ["55.00", "36.00"]])
def test_a_final_zero_stays_under_a_heading_for_codes(saved, heading, codes):
    table = tables.read_table(saved(f"{heading},basic\n" + "".join(f"{code},{code}\n" for code in codes)))
    assert table.to_dict("list") == {heading: codes, "basic": list(map(float, codes))}


@pytest.mark.parametrize(
    "codes", [["10.1", "10.10", "11"], ["10.1", "10.10", "10.111"], ["100.1", "100.10"], ["36", "36.0"], ["-7", "-007"]]
)
def test_two_codes_never_become_one_number(saved, codes):
    cells = codes[:1] * 300 + codes
    assert tables.read_table(saved("kind,y\n" + "".join(f"{cell},1\n" for cell in cells))).kind.tolist() == cells


def test_thousands_are_no_codes_under_any_heading(saved):
    table = tables.read_table(saved("firm;nace\nA;1.250\nB;2.500\nC;750\n"), decimal=",")
    assert table.nace.tolist() == [1250, 2500, 750]


def test_a_code_that_lost_its_zero_is_not_published(saved):
    path = saved("firm,branche,y\nA,10.11,1\nB,10.20,2\n")
    options = {"by": "branche", "value": "y", "unit": "firm", "secret": SECRET}
    with pytest.raises(InputError, match=r"text=\['branche'\]"):
        tables.tabulate(tables.read_table(path), **options)
    assert {"10.11", "10.20"} < set(
        tables.tabulate(tables.read_table(path, text="branche"), **options).confidential.branche
    )
    meant = tables.read_table(path).astype({"branche": "category"})
    assert {"10.11", "10.2"} < set(tables.tabulate(meant, **options).confidential.branche)


def test_commas_in_the_first_column_do_not_outvote_tabs(saved):
    table = tables.read_table(saved("freq,unit,geo\t2020 \t2021 \nA,NR,AT\t1 \t2 p\nA,NR,BE\t: \t3 \n"))
    assert list(table) == ["freq,unit,geo", "2020", "2021"]
    with pytest.raises(FileError, match="header="):
        tables.read_table(saved("Acme, Inc\tNorth\t:\nBolt, Ltd\tSouth\t1\nCog, plc\tEast\t2\n"))


def test_a_declared_layout_wins(saved):
    assert tables.read_table(saved("a:b\nfirm:2025\nA:1\n"), sep=":", header=2).to_dict("list") == {
        "firm": ["A"],
        "2025": [1],
    }
    assert tables.read_table(saved("y\n1,5\n2,5\n"), sep=";").y.tolist() == [1.5, 2.5]
    assert list(tables.read_table(saved("firm,2024,2025\nA,1,2\n"))) == ["firm", "2024", "2025"]
    written_by_r = saved('"ID" "TIME" "DV"\n"1" 7 0 1.5\n"2" 7 1 NA\n')
    assert trials.read_events(written_by_r, row_names=True).ID.tolist() == [7, 7]


@pytest.mark.parametrize(
    "rows", ['A,N,x,1\nB,",",2\n', 'A,N,1,x\nB,S,2,"\nC,S,3,"\n', 'A,N,x,1\n"B,S,x,2\nC,S,x,3\nD",S,x,4\n']
)
def test_stray_quotation_marks_swallow_nothing(saved, rows):
    with pytest.raises(FileError, match="quotation mark on line 3"):
        tables.read_table(saved("a,b,c,d\n" + rows))


@pytest.mark.parametrize("more", ["", "# a remark\n"])
def test_text_beside_a_quoted_part_reads_the_same_whatever_else_the_file_holds(saved, more):
    path = saved(f'id,name,x\n1,"Alfa" SIA,5\n{more}2,SIA "Beta",6\n3,"Cog" ,7\n')
    assert tables.read_table(path).name.tolist() == ["Alfa SIA", 'SIA "Beta"', "Cog"]


def test_ditto_marks_between_spaces_swallow_nothing(saved):
    with pytest.raises(FileError, match="quotation mark on line 3"):
        trials.read_events(saved('ID TIME DV DOSE\n1 0 5 100\n1 1 6 "\n1 2 7 "\n2 0 4 50\n'))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_inside_cells_are_counted(saved, monkeypatch, end):
    monkeypatch.setattr("pmxnoise.files.text.delimited._BLOCK_BYTES", 30)
    text = 'id,"full\nname",x\n0,"a\nb",1\n' + "1,a,2\n" * 20
    assert tables.read_table(saved(text.replace("\n", end))).x.tolist() == [1] + [2] * 20
    with pytest.raises(FileError, match="Line 25 has 4 fields"):
        tables.read_table(saved((text + "1,a,2,3\n").replace("\n", end)))


def test_amounts_that_were_kept_as_codes_are_not_summed_with_another_mark(saved):
    table = tables.read_table(saved("firm;r;v\nA;N;01\nB;N;1.500\n"), decimal=",")
    with pytest.raises(InputError, match="thousands separator"):
        tables.tabulate(table, "r", "v", "firm", SECRET)


def test_a_cell_may_hold_a_line_break(saved):
    assert tables.read_table(saved('a,b,y\nA,"1 High St,\nLeeds",2\nB,x,3\n')).b.tolist() == ["1 High St,\nLeeds", "x"]


def test_a_hash_starts_a_comment_or_an_id(saved):
    rows = "ID,TIME,DV\n# checked\n#1,0,1\n#2,0,1\n"
    assert trials.read_events(saved(rows)).ID.tolist() == ["#1", "#2"]
    path = saved(rows + "3,0,1\n")
    with pytest.raises(FileError, match=r"line 3 .*comments="):
        trials.read_events(path)
    assert trials.read_events(path, comments=True).ID.tolist() == [3]
    assert trials.read_events(path, comments=False).ID.tolist() == ["#1", "#2", "3"]
    assert tables.read_table(saved("firm,a,y\n#1,x,2\n# a remark\n#2,x\nA,x,3\n")).firm.tolist() == ["#1", "#2", "A"]


@pytest.mark.parametrize("code", ["1E5", "10.10", "#1", "12345678901234567", "007", "0x10", "inf", "1D5"])
def test_identifiers_stay_as_written(saved, code):
    path = saved(f"ID,TIME,DV\n10.1,0,1\n{code},0,1\n")
    assert tables.read_table(path).ID.tolist() == ["10.1", code]
    assert trials.read_events(path, comments=False).ID.tolist() == ["10.1", code]


@pytest.mark.parametrize(
    "text",
    [
        "a\ty\nN\t1.500\nS\t2,5\n",
        "a\ty\n2,5\t1.500\n3,5\t2.250\n",
        "a;y\nN;1.500\nS;2,5\n",
        "a;y\n2.5;1,500\n3.5;2,250\n",
        "a;y\nN;1,500\nS;2,250\n",
        "a;y\nN;1,500\nS;1,234.5\n",
        'a,y\nN,1.500\nS,"1.234,5"\n',
        "a;y\nN;1,500\nS;2,5\nS;1,234.5\n",
    ],
)
def test_conflicting_marks_are_asked_about(saved, text):
    with pytest.raises(FileError, match=r"line 2 of column 'y'.*decimal="):
        tables.read_table(saved(text))


def test_three_decimals_in_a_file_from_write_csv2(saved):
    study = trials.read_events(saved('"ID";"TIME";"AMT";"DV"\n1;0;319,992;NA\n1;0,5;0;1,234\n'))
    assert (study.AMT[0], study.DV[1]) == (319.992, 1.234)


@pytest.mark.parametrize("names", [["2010", "2015", "2020"], ["2021", "2020"], ["0-14", "15-64", "65+"]])
def test_headings_of_a_wide_table(saved, names):
    assert list(tables.read_table(saved(f"region,{','.join(names)}\nN{',1' * len(names)}\n"))) == ["region", *names]


def test_a_last_firm_without_values_is_no_footnote(saved):
    table = tables.read_table(saved("firm,region,y\nA,N,1\nAcme Ltd,,\nSource: us,,\n* provisional,,\n"))
    assert table.firm.tolist() == ["A", "Acme Ltd"]


def test_a_repeated_cell_in_a_first_record_is_not_quoted(saved):
    with pytest.raises(FileError, match="Columns 1 and 2") as error:
        tables.read_table(saved("Acme,Acme,North\nBolt,Cog,South\n"))
    assert "Acme" not in str(error.value)


def test_codes_with_three_decimals_stay_as_written_beside_a_word(saved):
    assert tables.read_table(saved("code,y\n1.500,1\n2.250,2\nx,3\n")).code.tolist() == ["1.500", "2.250", "x"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_first_accent_may_come_late(saved, encoding):
    path = saved("firm,y\n" + "Acme,1\n" * 20_000 + "Café,2\n", encoding=encoding)
    assert tables.read_table(path).firm.iloc[-1] == "Café"


def test_a_long_file_has_one_encoding(saved, monkeypatch):
    monkeypatch.setattr("pmxnoise.files.text.delimited._BLOCK_BYTES", 40)
    # In Windows-1252, the bytes of this name are also valid UTF-8.
    names = ["Zürich", *["Acme"] * 50, "CAFÉ\u2019S"]
    path = saved("firm,y\n" + "".join(f"{name},1\n" for name in names), encoding="cp1252")
    assert tables.read_table(path).firm.tolist() == names


@pytest.mark.parametrize("row", ['{},"1 High St\nLeeds",5', '{},5,"1 High St\nLeeds"'])
def test_a_block_may_end_inside_a_cell(saved, monkeypatch, row):
    text = "firm,a,b\n" + "".join(row.format(name) + "\n" for name in ['5" Pipes', *"ABCDEFGH"])
    for size in range(5, 60):
        monkeypatch.setattr("pmxnoise.files.text.delimited._BLOCK_BYTES", size)
        table = tables.read_table(saved(text), header=1)
        assert table.astype(str).values.tolist() == list(csv.reader(io.StringIO(text)))[1:]


def test_a_word_among_amounts_leaves_them_readable(saved):
    table = tables.read_table(saved("a;y\nN;1.500\nN;2.000\nS;secret\n"), decimal=",")
    assert table.y.tolist() == ["1500", "2000", "secret"]


def test_a_header_alone_is_an_empty_table(saved):
    for read in (tables.read_table, trials.read_events):
        for text in ("ID,TIME,DV", "ID;TIME;DV\n"):
            assert read(saved(text)).to_dict("list") == {"ID": [], "TIME": [], "DV": []}


def test_a_short_row_is_padded_in_any_script(saved):
    assert tables.read_table(saved("firm,region,y\nA,N,1\n北,南\n----\nB,S,2\n")).firm.tolist() == ["A", "北", "B"]


@pytest.mark.parametrize("separator", [",", " "])
def test_blocks_of_a_long_file_join_up(saved, monkeypatch, separator):
    monkeypatch.setattr("pmxnoise.files.text.delimited._BLOCK_BYTES", 40)
    lines = ["firm,y", *(f"F{row},{row}.5" for row in range(50)), "# a remark", "G,1", '"H', 'I",2']
    text = "\n".join(lines).replace(",", separator)
    assert tables.read_table(saved(text)).y.tolist() == [row + 0.5 for row in range(50)] + [1, 2]
    with pytest.raises(FileError, match="Line 53 has 3 fields"):
        tables.read_table(saved("\n".join([*lines[:52], "G,1,2"]).replace(",", separator)))
