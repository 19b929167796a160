"""One study and one register, as people save them. tests/data/README.md gives their right values."""

import pytest
from support import DATA, SECRET, factor, model

from pmxnoise import FileError, InputError, tables, trials

STUDIES, REGISTERS = DATA / "cases" / "studies", DATA / "cases" / "registers"
MORE_THAN_THE_MODEL = {"two_analytes.csv": "analyte", "second_drug.csv": "compartment"}
ASKING = {"row_names.txt", "ditto_marks.txt", "subtotals.csv"}


def names(folder, besides):
    return sorted({path.name for path in folder.iterdir()} - set(besides))


def assert_right_totals(firms):
    cells = tables.tabulate(firms, by="region", value="turnover", unit="firm", secret=SECRET).confidential
    cells = cells.set_index("region").loc[["North", "South"]]
    assert len(firms) == 4 and cells.n_units.tolist() == [2, 2]
    assert cells.turnover.tolist() == pytest.approx([3.75, 12.13])


@pytest.mark.parametrize("name", names(STUDIES, MORE_THAN_THE_MODEL))
def test_a_study_gives_the_right_factor(name):
    study = trials.read_events(STUDIES / name)
    assert factor(study) == pytest.approx(0.5, rel=0.01)
    assert trials.validate(study, model=model()).valid


@pytest.mark.parametrize(("name", "cause"), MORE_THAN_THE_MODEL.items())
def test_a_study_with_more_than_the_model_is_invalid(name, cause):
    report = trials.validate(trials.read_events(STUDIES / name), model=model())
    assert not report.valid and cause in repr(report)


@pytest.mark.parametrize("name", names(REGISTERS, ASKING))
def test_a_register_gives_the_right_totals(name):
    assert_right_totals(tables.read_table(REGISTERS / name))


def test_codes_lists_and_headings_stay_as_written():
    assert tables.read_table(REGISTERS / "codes_like_numbers.csv").firm.tolist() == ["1E5", "10E4", "2E3", "20E2"]
    assert tables.read_table(REGISTERS / "list_in_a_cell.csv").sectors.tolist() == ["10,11"] * 4
    assert tables.read_table(REGISTERS / "wrapped_heading.csv").columns[0] == "legal form"
    assert trials.read_events(STUDIES / "numbers_beside_typed_commas.xlsx").WT[0] == 70.5


def test_row_names_are_asked_about():
    with pytest.raises(FileError, match="row_names=True"):
        tables.read_table(REGISTERS / "row_names.txt")
    assert_right_totals(tables.read_table(REGISTERS / "row_names.txt", row_names=True))


def test_ditto_marks_are_refused():
    with pytest.raises(FileError, match=r"line 3 .*ditto"):
        tables.read_table(REGISTERS / "ditto_marks.txt")


def test_subtotals_are_refused():
    with pytest.raises(InputError, match="total of other rows"):
        tables.tabulate(
            tables.read_table(REGISTERS / "subtotals.csv"), by="region", value="turnover", unit="firm", secret=SECRET
        )
