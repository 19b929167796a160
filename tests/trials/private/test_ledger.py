import json
import shutil
import sqlite3
import subprocess
import sys

import pandas as pd
import pytest
from support import DATA, PRIOR, design, model, noise_free, private

from pmxnoise import BackendError, BudgetError, FileError, InputError, datasets, trials
from pmxnoise.trials.private.queries import Plan

STUDY = datasets.theophylline()


@pytest.fixture
def ledger(tmp_path):
    return trials.Ledger(tmp_path / "study #1?.ledger", budget=1)


def test_ten_tenths_fit_and_the_eleventh_is_refused_before_the_data_is_read(ledger, monkeypatch):
    made = [private(STUDY, 0.1, ledger=ledger) for _ in range(10)]
    monkeypatch.delattr(Plan, "events")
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
    for name in ("notes", "other", "no/folder"):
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


@pytest.mark.parametrize("method", ["simplex", "classic"])
def test_a_loaded_release_generates_the_same_study(tmp_path, method):
    covariates = {"WT": trials.Covariate((40, 120), source="é"), "ARM": trials.Covariate(levels=[1, 2], source="s")}
    public = model(pd="linear", baseline=5, slope=-0.1)
    data = trials.generate(public, design(), seed=1, covariates=covariates).data
    for make in (private, noise_free):
        release = make(data, public=public, priors=trials.Priors(PRIOR, PRIOR), covariates=covariates, method=method)
        release.save(tmp_path / "release.json")
        loaded = trials.Release.load(tmp_path / "release.json")
        pd.testing.assert_frame_equal(loaded.generate(seed=3).data, release.generate(seed=3).data, check_exact=True)
        assert repr(loaded) == repr(release)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(version=2), "newer"),
        (lambda d: d.update(format="other"), "not a pmxnoise release"),
        (lambda d: d.update(epsilon="1/2"), "accounting adds up to epsilon 1, but it claims 0.5"),
        (lambda d: d["accounting"].pop(), "accounting does not list"),
        (lambda d: d.pop("model"), "'model' is missing"),
        (lambda d: d.update(design=3), "damaged"),
        (lambda d: d["corrections"]["pk"].update(factor=2), "checksum"),
    ],
)
def test_a_damaged_release_is_refused(tmp_path, damage, message):
    document = json.loads((DATA / "formats" / "release_1.json").read_text())
    damage(document)
    (tmp_path / "release.json").write_text(json.dumps(document))
    with pytest.raises(FileError, match=message):
        trials.Release.load(tmp_path / "release.json")


def test_format_version_1_opens(tmp_path):
    release = trials.Release.load(DATA / "formats" / "release_1.json")
    stored = json.loads((DATA / "formats" / "release_1.json").read_text())
    assert release.model.typical["cl"] == 6 * stored["corrections"]["pk"]["factor"]
    ledger = trials.Ledger(shutil.copy(DATA / "formats" / "ledger_1.sqlite", tmp_path), budget=2)
    assert ledger.remaining == 1 and ledger.releases[0].corrections == release.corrections
