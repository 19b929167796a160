import json
import shutil
import sqlite3
import subprocess
import sys
import warnings
from contextlib import closing
from pathlib import PureWindowsPath

import pytest
from events_support import events_of, neighbours
from hypothesis import HealthCheck, given, settings
from support import DATA, PRIORS, design, model, noise_free, private

from pmxnoise import BackendError, BudgetError, FileError, InputError, RepeatedFitWarning, datasets, trials
from pmxnoise.privacy.ledger import BudgetFile, existing_file_uri
from pmxnoise.trials.private.fingerprints import fingerprints

STUDY = datasets.theophylline()


@pytest.fixture
def ledger(tmp_path):
    return trials.Ledger(tmp_path / "study #1?.ledger", budget=1)


def test_ten_tenths_fit_and_the_eleventh_is_refused(ledger):
    made = [private(STUDY, 0.1, ledger=ledger) for _ in range(10)]
    with pytest.raises(BudgetError, match=r"asked for epsilon 0\.1, but 0 of the budget of 1 remains"):
        private(STUDY, 0.1, ledger=ledger)
    reopened = trials.Ledger(ledger.path)
    assert (reopened.spent, reopened.remaining) == (1, 0)
    assert [release.corrections for release in reopened.releases] == [release.corrections for release in made]


def test_what_remains_can_be_spent(ledger):
    private(STUDY, 1 / 30, ledger=ledger)
    private(STUDY, ledger.remaining, ledger=ledger)
    assert ledger.remaining < 1e-15


def test_a_mistake_in_the_call_spends_nothing(ledger):
    for options in ({"roles": trials.Roles(dv="NONE")}, {"covariates": {"WT": trials.Covariate.bootstrap()}}):
        with pytest.raises(InputError):
            private(STUDY, 0.5, ledger=ledger, **options)
    noise_free(STUDY, ledger=ledger)
    assert ledger.spent == 0


def test_an_interrupted_spend_stays_spent(ledger, monkeypatch):
    monkeypatch.setattr("opendp.mod.Measurement.__call__", None)
    with pytest.raises(BackendError):
        private(STUDY, 0.25, ledger=ledger)
    assert (ledger.spent, ledger.releases, ledger.entries.status.tolist()) == (0.25, [], ["interrupted"])


def test_what_is_not_this_ledger_is_refused_and_left_alone(ledger, tmp_path):
    with pytest.raises(BudgetError, match="budget of 1, not 2"):
        trials.Ledger(ledger.path, 2)
    (tmp_path / "notes").write_text("precious" * 50)
    sqlite3.connect(tmp_path / "other").execute("CREATE TABLE t (a)").connection.close()
    with pytest.raises(FileError, match="folder does not exist"):
        trials.Ledger(tmp_path / "no" / "folder", 1)
    for name in ("notes", "other"):
        with pytest.raises(FileError, match="ledger"):
            trials.Ledger(tmp_path / name, 1)
    assert (tmp_path / "notes").read_text() == "precious" * 50
    sqlite3.connect(ledger.path).execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(FileError, match="newer"):
        trials.Ledger(ledger.path)
    ledger.path.unlink()
    with pytest.raises(FileError):
        private(STUDY, ledger=ledger)


RACER = """
import sys
from fractions import Fraction
from pmxnoise import BudgetError
from pmxnoise.privacy.ledger import BudgetFile
print(flush=True)
input()
ledger, won = BudgetFile(sys.argv[1], 1), 0
for _ in range(40):
    try:
        ledger.spend(Fraction(1, 100), "race")
        won += 1
    except BudgetError:
        pass
print(won)
"""


def test_racing_processes_never_overspend(tmp_path):
    command = [sys.executable, "-c", RACER, tmp_path / "new.ledger"]
    racers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        print(file=racer.stdin, flush=True)
    assert sum(int(racer.communicate()[0]) for racer in racers) == 100
    assert trials.Ledger(tmp_path / "new.ledger").spent == 1


KILLED = """
import os, sys
from fractions import Fraction
from pmxnoise.privacy.ledger import BudgetFile
ledger = BudgetFile(sys.argv[1], 1)
ledger.spend(Fraction(1, 4), "before the crash")
with ledger._transaction() as db:
    db.execute("PRAGMA cache_size = 1")
    db.execute("UPDATE spends SET epsilon = '0', result = ?", ("x" * 5_000_000,))
    os._exit(9)
"""


def test_a_process_killed_in_mid_write_loses_no_spend(ledger):
    assert subprocess.run([sys.executable, "-c", KILLED, ledger.path], check=False).returncode == 9
    assert ledger.path.stat().st_size > 1e6
    assert (ledger.spent, len(ledger.entries)) == (0.25, 1)


@pytest.mark.parametrize("size", [0, 1, 100, 4096, 8192, -1])
def test_a_ledger_that_was_cut_short_is_refused_and_left_alone(ledger, size):
    private(STUDY, 0.5, ledger=ledger)
    cut = ledger.path.read_bytes()[:size]
    ledger.path.write_bytes(cut)
    for budget in (None, 1):
        with pytest.raises(FileError, match="ledger"):
            trials.Ledger(ledger.path, budget)
    with pytest.raises(FileError, match="ledger"):
        private(STUDY, 0.5, ledger=ledger)
    assert ledger.path.read_bytes() == cut


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("UPDATE spends SET epsilon = '-5', result = NULL WHERE number = 1", "not above zero"),
        ("UPDATE spends SET epsilon = '0', result = NULL WHERE number = 1", "not above zero"),
        ("UPDATE spends SET epsilon = '1/0', result = NULL", "as a ledger"),
        ("UPDATE spends SET epsilon = '1/100' WHERE number = 2", "entry 2 does not have the epsilon"),
        ("DELETE FROM spends WHERE number = 1", "an entry is missing"),
        ("DELETE FROM spends WHERE number = 2", "an entry is missing"),
        ("DELETE FROM spends", "an entry is missing"),
        ("UPDATE budget SET epsilon = '1/4'", "its budget"),
        ("INSERT INTO budget VALUES ('9')", "no single budget"),
    ],
)
def test_an_edited_ledger_is_refused(ledger, edit, message):
    for _ in range(2):
        private(STUDY, 0.25, ledger=ledger)
    with closing(sqlite3.connect(ledger.path, isolation_level=None)) as db:
        db.execute(edit)
    with pytest.raises(FileError, match=message):
        trials.Ledger(ledger.path)
    with pytest.raises(FileError, match=message):
        private(STUDY, 0.25, ledger=ledger)


def test_a_commit_waits_for_the_journals_deletion_to_reach_the_disk(ledger):
    with BudgetFile(ledger.path, None)._transaction() as db:
        assert db.execute("PRAGMA synchronous").fetchone() == (3,)


def test_a_path_that_starts_like_a_network_share_opens(tmp_path):
    assert existing_file_uri(PureWindowsPath("C:/a #1.ledger")) == "file:///C:/a%20%231.ledger?mode=rw"
    trials.Ledger(f"/{tmp_path}/study.ledger", 2)
    assert trials.Ledger(f"/{tmp_path}/study.ledger").budget == 2


def repeats(data, ledger=None):
    """What calibrate says about repeated fits."""
    trials.enable_dp_engines()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        trials.calibrate(data, model(), design(), PRIORS, 0.25, ledger=ledger)
    return " ".join(str(warning.message) for warning in caught if warning.category is RepeatedFitWarning)


def test_fits_inside_one_ledger_are_no_surprise(ledger):
    assert [repeats(STUDY, ledger), repeats(STUDY, trials.Ledger(ledger.path))] == ["", ""]
    assert "fit number 3 on these subjects, and together the fits have spent epsilon 0.75" in repeats(STUDY)
    assert "fit number 4" in repeats(STUDY, ledger)


def test_a_new_ledger_does_not_make_a_study_new(ledger, tmp_path):
    repeats(STUDY, ledger)
    assert "other.ledger does not have all of them" in repeats(STUDY, trials.Ledger(tmp_path / "other.ledger", 1))


def test_nor_does_a_new_ledger_under_the_old_name(ledger):
    repeats(STUDY, ledger)
    ledger.path.unlink()
    assert "fit number 2" in repeats(STUDY, trials.Ledger(ledger.path, 1))


@pytest.mark.parametrize(
    "mended",
    [
        STUDY.assign(ID=STUDY.ID + 50),
        STUDY.assign(DV=STUDY.DV * 1000, TIME=STUDY.TIME * 60),
        STUDY[STUDY.TIME < 20].astype({"DV": "float32", "ID": "str"}),
    ],
    ids=["new IDs", "new units", "fewer samples"],
)
def test_mending_a_study_does_not_make_it_new(mended):
    repeats(STUDY)
    assert "fit number 2" in repeats(mended)


def test_other_people_under_the_same_ids_and_times_are_new():
    studies = (trials.generate(model(), design(), 200, seed=seed).data.round({"DV": 1}) for seed in range(3))
    assert [repeats(study) for study in studies] == ["", "", ""]


def test_pooling_two_studies_keeps_each_ones_history(ledger):
    first, second = STUDY[STUDY.ID <= 6], STUDY[STUDY.ID > 6]
    assert [repeats(first, ledger), repeats(first, ledger), repeats(second)] == ["", "", ""]
    assert "fit number 2" in repeats(STUDY, ledger)
    assert repeats(first, ledger) == ""


def test_format_version_1_opens_and_takes_another_spend(tmp_path):
    ledger = trials.Ledger(shutil.copy(DATA / "formats" / "ledger_1.sqlite", tmp_path), budget=2)
    stored = json.loads((DATA / "formats" / "release_1.json").read_text())["corrections"]["pk"]
    assert ledger.remaining == 1
    private(STUDY, 0.5, ledger=ledger)
    old, new = trials.Ledger(ledger.path).releases
    assert old.corrections["pk"].factor == stored["factor"]
    assert list(old.corrections["pk"].interval) == stored["interval"]
    assert (old.epsilon, new.epsilon, ledger.remaining) == (1, 0.5, 0.5)


@given(neighbours())
@settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck))
def test_no_cell_disturbs_the_recognition_of_other_subjects(studies):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        study, stranger, larger = (set(fingerprints(data.ID, events_of(data))) for data in studies)
    assert len(study) == 6 and larger == study | stranger
