"""What the lessons promise a teacher. nbval runs them, and with them the checks of their quoted numbers."""

import re

import nbformat
import pytest
from course_support import LESSONS, NOTEBOOKS, cells_of, tags
from nbconvert import HTMLExporter
from support import ROOT

from pmxnoise.lessons.questions import EXERCISES

# Measured at 1024 pixels with the file browser open: 72 characters show.
WIDEST_LINE = 70


def names(paths):
    return [path.stem for path in paths]


def code_of(name):
    return "\n".join(cell.source for cell in cells_of(name))


def questions_in(name):
    return re.findall(r'lessons\.question\("(\w+)"\)', code_of(name))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=names(NOTEBOOKS))
def test_notebooks_are_stored_executed_and_small(path):
    code, text = cells_of(path.stem), path.read_text(encoding="utf-8")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not [output for cell in code for output in cell.outputs if output.get("name") == "stderr"]
    assert path.stat().st_size < 700_000 and "NBVAL" not in re.sub(r"base64,[\w+/=]+", "", text).upper()
    nbformat.validate(nbformat.reads(text, 4))


@pytest.mark.parametrize("name", names(NOTEBOOKS))
def test_code_fits_a_projector_and_silences_nothing(name):
    assert max(map(len, code_of(name).splitlines())) <= WIDEST_LINE
    assert not re.search("warnings|%%capture|noqa", code_of(name))


@pytest.mark.parametrize("name", ["index", *names(LESSONS)])
def test_every_percentage_in_the_text_is_checked_in_a_folded_cell(name):
    check = cells_of(name)[-1]
    assert "quoted-numbers" in tags(check) and check.metadata.jupyter.source_hidden and not check.outputs
    prose = "\n".join(cell.source for cell in cells_of(name, "markdown"))
    assert set(re.findall(r"[\d.]+%", prose)) <= set(re.findall(r"[\d.]+%", check.source))


def test_each_lesson_asks_questions_and_each_question_is_asked_once():
    asked = [questions_in(name) for name in names(LESSONS)]
    assert min(map(len, asked)) >= 3
    assert sorted(name for lesson in asked for name in lesson) == sorted(EXERCISES)


def test_a_newcomer_is_told_the_terms_before_the_first_cell_that_shows_them():
    told, waiting = "", {"Volume", "Clearance", "Half-life", "Exposure", "DV", "AMT", "EVID", "f"}
    for cell in nbformat.read(LESSONS[0], 4).cells:
        told += "\n".join(re.findall(r"^\|(.*?)\|", cell.source, re.MULTILINE)) * (cell.cell_type == "markdown")
        shown = " ".join(output["data"]["text/plain"] for output in cell.get("outputs", []))
        used = {term for term in waiting if re.search(rf"\b{term}\b", shown, re.IGNORECASE)}
        assert all(re.search(rf"\b{term}\b", told) for term in used), used
        waiting -= used
    assert not waiting


def test_nbconvert_keeps_the_charts():
    page, _ = HTMLExporter().from_filename(ROOT / "notebooks" / "02_what_epsilon_buys.ipynb")
    assert page.count('src="data:image/svg+xml;base64,') == 3 and "Verdict: worthless" in page


def test_the_teachers_timings_add_up():
    tables = re.findall(r"\| Minutes .*?\n\n", (ROOT / "docs" / "teaching.md").read_text(encoding="utf-8"), re.DOTALL)
    assert [sum(map(int, re.findall(r"^\| (\d+) ", table, re.MULTILINE))) for table in tables] == [60, 180]
