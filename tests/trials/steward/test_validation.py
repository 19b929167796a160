import numpy as np
import pandas as pd
import pytest
from support import model

from pmxnoise import datasets, trials

STUDY = datasets.theophylline()


def changed(row, **cells):
    data = STUDY.astype(dict.fromkeys(set(cells) & set(STUDY), object))
    for name, cell in cells.items():
        data.loc[row, name] = cell
    return data


def test_a_clean_study():
    report = trials.validate(STUDY, model=model())
    assert report.valid and set(report.checks.status) == {"ok"} and "Confidential" in repr(report)


@pytest.mark.parametrize(
    ("data", "message", "rows", "valid"),
    [
        (changed(12, AMT="lots"), "1 subject with a dose whose amount", [12], False),
        (changed(12, ADDL=3), "without a positive II", [12], False),
        (changed(12, AMT=0), "no dose", [12], True),
        (STUDY.drop(range(15, 24)), "fewer than 3", [12], True),
        (changed(5, ID=None), "no ID", [5], False),
        (changed(143, ID=1), "recurs apart", [143], False),
        (changed(5, WT=-99), "WT is -99", [5], False),
        (changed(5, TIME="noon"), "without a numeric time", [5], False),
        (changed(5, DV="BLQ"), "censored", [5], True),
        (STUDY.assign(DVID=np.where(STUDY.index == 5, "pca", "cp")), "'pca'", [5], False),
        (STUDY.eval("DV = DV * 1000"), "Units", [], False),
        (STUDY.assign(DV=np.log(STUDY.DV.where(STUDY.DV > 0))), "as logarithms", [], False),
        (STUDY.drop(columns="DV"), "No column holds", [], False),
        (STUDY[:0], "0 of 0 subjects", [], False),
    ],
)
def test_findings(data, message, rows, valid):
    report = trials.validate(data, model=model(cl=3))
    found = report.checks[report.checks.message.str.contains(message, regex=False)]
    assert found.rows.tolist() == [rows] and report.valid == valid
    assert message in repr(report) and isinstance(report.examples, pd.DataFrame)
