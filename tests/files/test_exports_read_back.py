"""What is exported comes back as written, through pmxnoise and through LibreOffice."""

import csv

import pandas as pd
import pytest
from support import PARAMS, design, model, reference

from pmxnoise import tables, trials

CODES = {
    "exponents": ["1E5", "10E4", "2E3"],
    "activities": ["10.10", "10.1", "10.20"],
    "hashes": ["#1", "#2", "#3"],
    "digits": ["12345678901234567", "12345678901234568", "1"],
    "zeros": ["007", "07", "7"],
    "countries": ["NA", "FR", "NA"],
    "signs": ["=1+1", "@home", "-"],
    "apostrophes": ["'=1", "'s", "+ve"],
    "awkward": ['3" pipe', "a,b;c", "Łódź\nEast"],
}
FORMULAS = ["=1+1", "@SUM(A1)", "+A1"]


def table(**labels):
    cells = reference("perturb")[["turnover", "x1", "ck"]][:3].assign(**labels)
    return tables.perturb(cells, "turnover", "x1", "ck", PARAMS)


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_codes_come_back_as_written(tmp_path, ending):
    for first in CODES:
        keep = [first, *(name for name in CODES if name != first)]
        table(**CODES).export(tmp_path / f"{first}.{ending}", keep=keep)
        back, published = tables.read_table(tmp_path / f"{first}.{ending}"), table(**CODES).publish(keep=keep)
        assert back[keep].to_dict("list") == CODES
        assert back.turnover_pert.tolist() == published.turnover_pert.tolist()


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_a_study_comes_back_with_its_levels(tmp_path, ending):
    covariates = {"SITE": trials.Covariate(levels=["01", "1E5", "#1", "NA", "+ve"], source="test")}
    study = trials.generate(model(), design(), 40, seed=1, covariates=covariates)
    study.export(tmp_path / f"study.{ending}")
    pd.testing.assert_frame_equal(trials.read_events(tmp_path / f"study.{ending}"), study.data, check_dtype=False)


def test_libreoffice_opens_the_excel_exports(tmp_path, libreoffice):
    perturbed, study = table(**CODES, formulas=FORMULAS), trials.generate(model(), design(), seed=1)
    perturbed.export(tmp_path / "table.xlsx", keep=[*CODES, "formulas"])
    study.export(tmp_path / "study.xlsx")
    for target in ("csv:Text - txt - csv (StarCalc):44,34,76", "ods"):
        libreoffice(target, "table.xlsx", "study.xlsx")

    with (tmp_path / "table.csv").open(encoding="utf-8", newline="") as file:
        shown = pd.DataFrame(csv.DictReader(file))
    assert shown[[*CODES, "formulas"]].to_dict("list") == CODES | {"formulas": FORMULAS}
    assert shown.turnover_pert.astype(float).tolist() == pytest.approx(perturbed.publish().turnover_pert.tolist())
    assert tables.read_table(tmp_path / "table.ods")[list(CODES)].to_dict("list") == CODES
    for ending in ("csv", "ods"):
        pd.testing.assert_frame_equal(trials.read_events(tmp_path / f"study.{ending}"), study.data, check_dtype=False)
