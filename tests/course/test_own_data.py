"""The two notebooks for one's own data, in real kernels, on files whose columns are not the example's."""

import json

import numpy as np
import pandas as pd
from course_support import new_kernel

from pmxnoise import datasets, trials

STUDY = """
FILE, FOLDER, BUDGET = "my_study/study.csv", "my_study", 5
ROLES = trials.Roles(id="PAT", time="STUNDE", dv="LEVEL", amt="GABE")
COVARIATES = {"KILOS": trials.Covariate(range=(40, 120), source="protocol")}
"""
REGISTER = """
FILE, UNIT, VALUES = "firms.csv", "Betrieb", ["Umsatz"]
TABLES = {"by region": [["Sektor", "Zweig"], "Land"], "by size": ["Sektor", "Klasse"]}
"""
READY = "READY = True\n"


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_study(folder):
    """It lies in the very folder that the notebook works in."""
    names = {"ID": "PAT", "TIME": "STUNDE", "DV": "LEVEL", "AMT": "GABE", "WT": "KILOS"}
    study = datasets.theophylline().rename(columns=names)
    study["PAT"] = study["PAT"].map("Zeller-{}".format)
    (folder / "my_study").mkdir()
    study.to_csv(folder / "my_study" / "study.csv", sep=";", decimal=",", index=False)
    return study


def write_register(path, seed=0):
    rng, size = np.random.default_rng(seed), 400
    branch = rng.integers(6, size=size)
    labels = {"Land": rng.choice(["Nord", "Süd"], size), "Klasse": rng.choice(["klein", "groß"], size)}
    firms = pd.DataFrame({"Betrieb": [f"Werk-{number}" for number in range(size)], **labels})
    firms = firms.assign(Sektor=np.take(["A", "B"], branch // 3), Zweig=np.take(list("cdefgh"), branch))
    firms["Umsatz"] = rng.lognormal(16, 1.5, size).round().astype(int)
    firms.to_csv(path, index=False)
    return firms


def test_a_study_spends_once_and_only_when_told(tmp_path):
    study = write_study(tmp_path)
    theirs, folder = files_in(tmp_path), tmp_path / "my_study"

    def spent():
        return trials.Ledger(folder / "study.ledger").spent

    with new_kernel(tmp_path) as kernel:
        assert "Stopped before spending" in kernel.run_all("your_own_study", STUDY, past_errors=True).error
        assert "Stopped before spending" in kernel.run_all("your_own_study", STUDY + 'READY = "no"').error
        assert "more than BUDGET" in kernel.run_all("your_own_study", STUDY + READY + "EPSILON = 6").error
        wrong_unit = 'MODEL = trials.StructuralModel("1cmt_oral", {"cl": 6e3, "v": 7e4, "ka": 1.5}, source="a slip")\n'
        assert "mend what the check found" in kernel.run_all("your_own_study", STUDY + READY + wrong_unit).error
        assert files_in(tmp_path) == theirs

        first = kernel.run_all("your_own_study", STUDY + READY)
        assert first.error is None
        written = files_in(tmp_path)
        assert kernel.run_all("your_own_study", STUDY + READY).error is None
        assert files_in(tmp_path) == written

    with new_kernel(tmp_path) as kernel:
        again = kernel.run_all("your_own_study", STUDY + READY)
        assert again.error is None and "fit number" not in again.shown
        assert files_in(tmp_path) == written and spent() == 2

        changed = kernel.run_all("your_own_study", STUDY + READY + "EPSILON = 3", past_errors=True)
        assert "have changed since release 1 of study.ledger was made: epsilon" in changed.error
        assert files_in(tmp_path) == written

        assert kernel.run_all("your_own_study", STUDY + READY + "EPSILON, RELEASE = 3, 2").error is None
        assert spent() == 5 and written["my_study/to_share/release_1.json"] in files_in(tmp_path).values()

        assert "has spent on this data" in kernel.run_all("your_own_study", STUDY + READY + 'FOLDER = "new"').error

        (folder / "study.ledger").unlink()
        assert "study.ledger is gone" in kernel.run_all("your_own_study", STUDY + READY).error

    assert theirs.items() <= files_in(tmp_path).items()
    shared = {name for name in written if "/to_share/" in name}
    assert {name.split("/")[-1] for name in shared} == {"release_1.json", "synthetic_1.csv", "synthetic_1.csv.json"}
    assert list(pd.read_csv(folder / "to_share" / "synthetic_1.csv")) == list(study)
    assert trials.Release.load(folder / "to_share" / "release_1.json").formal_dp
    # The notebook says that its two tagged cells are the confidential ones.
    assert "Confidential:" in first.confidential and "Confidential:" not in first.shown
    assert "Zeller" not in first.shown + str([written[name] for name in shared])


def test_a_register_is_published_once_and_shows_nothing_confidential(tmp_path):
    firms = write_register(tmp_path / "firms.csv")
    write_register(tmp_path / "next_year.csv", seed=1)
    theirs, shared = files_in(tmp_path), tmp_path / "my_register" / "to_share"

    def published():
        sheets = pd.read_excel(shared / "edition_1.xlsx", sheet_name=None, engine="openpyxl")
        return {name: sheet.to_dict("list") for name, sheet in sheets.items()}

    with new_kernel(tmp_path) as kernel:
        draft = kernel.run_all("your_own_register", REGISTER + 'READY = "no"', past_errors=True)
        assert "Stopped before export" in draft.error and not files_in(shared)
        first = kernel.run_all("your_own_register", REGISTER + READY)
        tables, written = published(), files_in(shared)
        assert first.error is None and list(tables) == ["by region", "by size"]
        assert kernel.run_all("your_own_register", REGISTER + READY).error is None and published() == tables

    with new_kernel(tmp_path) as kernel:
        assert kernel.run_all("your_own_register", REGISTER + READY).error is None and published() == tables
        assert files_in(shared) == written
        for change, cause in {
            'FILE = "next_year.csv"': "edition_1.xlsx holds other figures",
            'NAME, PARAMS = "again", PARAMS.commit_dominance(0.45, 4)': "other parameters",
            'NAME, TABLES = "again", {"by region": ["Land"]}': "other dimensions",
            'FOLDER = "new"': "my_register has published",
        }.items():
            refused = kernel.run_all("your_own_register", REGISTER + READY + change, past_errors=True)
            assert cause in refused.error and files_in(shared) == written
            # A second version on the screen would be a second version published.
            assert "Nord" not in refused.shown
        key = (shared.parent / "office.secret").rename(tmp_path / "mislaid")
        assert "copy your office's secret" in kernel.run_all("your_own_register", REGISTER + READY).error
        assert not (shared.parent / "office.secret").exists()
        key.rename(shared.parent / "office.secret")
        next_year = 'FILE, NAME = "next_year.csv", "edition_2"'
        assert kernel.run_all("your_own_register", REGISTER + READY + next_year).error is None

    assert published() == tables and theirs.items() <= files_in(tmp_path).items()
    assert json.loads((shared / "edition_1.xlsx.json").read_text())["settings"]["unit"] == "Betrieb"
    secret = (tmp_path / "my_register" / "office.secret").read_text().strip()
    truths = [firms["Umsatz"].sum(), firms["Umsatz"].max(), *firms.groupby(["Sektor", "Land"])["Umsatz"].sum()]
    confidential = [secret, "Werk-", "Confidential:", *map(str, truths), *map("{:,}".format, truths)]
    travels = first.shown + (shared / "edition_1_review.html").read_text(encoding="utf-8")
    assert "Nord" in first.shown and not [text for text in confidential if text in travels]


def test_the_examples_run_as_they_are_in_folders_of_their_own(tmp_path):
    with new_kernel(tmp_path) as kernel:
        assert kernel.run_all("your_own_study").error is None
        assert kernel.run_all("your_own_register").error is None
    assert sorted(path.name for path in tmp_path.iterdir()) == ["example_register", "example_study"]
