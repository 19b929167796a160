"""Code written for a synthetic study runs unchanged on the real one, in the tools that pharmacometricians use.

nlmixr2 needs an `Rscript` with nlmixr2est on the PATH. Pharmpy needs a Python that has it: this one, or the one that
PMXNOISE_PHARMPY_PYTHON names. A test skips without its tool.
"""

import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies_support import mavoglurant, put_off, warfarin
from support import outside_file, quietly

from pmxnoise import trials

RELEASES = 9
CONTROL_STREAM = """$PROBLEM read by position
$INPUT {columns}
$DATA {file} IGNORE=@
$SUBROUTINE ADVAN1 TRANS2
$PK
CL = THETA(1) * EXP(ETA(1))
V = THETA(2) * WT / 70
S1 = V
$ERROR
Y = F + F * EPS(1)
$THETA (0, 1) (0, 10)
$OMEGA 0.1
$SIGMA 0.1
$ESTIMATION METHOD=1 INTERACTION
"""
READ = """
import sys
import pandas as pd
from pharmpy.modeling import get_doses, get_observations, read_model
for file in sys.argv[1:]:
    model = read_model(file)
    found = {"dose": get_doses(model), "observation": get_observations(model), "weight": model.dataset["WT"]}
    print(*(f"{len(values)},{values.sum()}" for values in found.values()), sep=",")
"""


def tool(name, *probe):
    if not shutil.which(probe[0]) or subprocess.run(probe, capture_output=True, check=False).returncode:
        pytest.skip(f"{name} is not here")
    return probe[0]


def output(*command):
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def exported(study, path, seed=1):
    trials.enable_dp_engines()
    quietly(trials.calibrate, **study, epsilon=2).generate(seed=seed).export(path)
    return path


def test_one_nlmixr2_script_fits_the_real_warfarin_study_and_the_synthetic_ones(tmp_path):
    rscript = tool("nlmixr2", "Rscript", "-e", "library(nlmixr2est)")
    study = put_off(warfarin(), 2.5, 0.4)
    files = [exported(study, tmp_path / f"synthetic_{seed}.csv", seed) for seed in range(RELEASES)]
    printed = output(rscript, Path(__file__).with_name("fit_warfarin.R"), outside_file("warfarin.csv"), *files)
    real, *synthetic = np.array(re.findall(r"result (\S+) (\S+)", printed), float)
    print("clearance and volume:", real, "real, and synthetic:", *synthetic)
    assert len(synthetic) == RELEASES
    assert real == pytest.approx([0.134, 8], rel=0.1)
    assert np.median(synthetic, axis=0) == pytest.approx(real, rel=0.2)


@pytest.mark.parametrize(
    ("study", "columns"),
    [
        (warfarin, "ID TIME AMT DV KIND=DROP EVID WT AGE SEX=DROP"),
        (mavoglurant, "ID CMT=DROP EVID MDV DV AMT TIME DOSE OCC RATE AGE SEX WT HT"),
    ],
)
def test_one_pharmpy_model_reads_both_files_by_position(tmp_path, study, columns):
    python = tool("Pharmpy", os.environ.get("PMXNOISE_PHARMPY_PYTHON", sys.executable), "-c", "import pharmpy")
    files = [outside_file(f"{study.__name__}.csv"), exported(put_off(study(), 2.5, 0.4), tmp_path / "synthetic.csv")]
    models = [tmp_path / "real.mod", tmp_path / "synthetic.mod"]
    for model, file in zip(models, files, strict=True):
        model.write_text(CONTROL_STREAM.format(columns=columns, file=f"'{file.resolve()}'"))
    by_position = pd.read_csv(io.StringIO(output(python, "-c", READ, *models)), header=None).to_numpy()

    for file, found in zip(files, by_position, strict=True):
        rows = pd.read_csv(file, na_values=".").rename(columns=str.upper)
        by_name = rows.AMT[rows.EVID > 0], rows.DV[rows.get("MDV", rows.EVID) == 0], rows.WT
        assert found.tolist() == pytest.approx([each for values in by_name for each in (len(values), values.sum())])
