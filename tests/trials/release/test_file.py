import json
import shutil

import pandas as pd
import pytest
from support import DATA, PRIOR, design, model, noise_free, private

from pmxnoise import FileError, trials

SAMPLES = [DATA / "formats" / f"release_{version}.json" for version in (1, 2)]


def same_release(first, second):
    pd.testing.assert_frame_equal(first.generate(seed=3).data, second.generate(seed=3).data, check_exact=True)
    assert repr(first) == repr(second) and first.model == second.model and first.priors == second.priors


@pytest.mark.parametrize("method", ["simplex", "classic"])
def test_a_loaded_release_generates_the_same_study(tmp_path, method):
    covariates = {"WT": trials.Covariate((40, 120), source="é"), "ARM": trials.Covariate(levels=[1, 2], source="s")}
    public = model(pd="linear", baseline=5, slope=-0.1)
    data = trials.generate(public, design(), seed=1, covariates=covariates).data.iloc[:, ::-1]
    options = {"covariates": covariates, "method": method, "layout": trials.Layout(decimals={"WT": 0}, source="s")}
    for make in (private, noise_free):
        release = make(data, public=public, priors=trials.Priors(PRIOR, PRIOR), **options)
        release.save(tmp_path / "release.json")
        loaded = trials.Release.load(tmp_path / "release.json")
        same_release(loaded, release)
        assert loaded.layout.columns == tuple(data.columns) and loaded.layout.decimals == {"WT": 0}


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(version=3), "newer"),
        (lambda d: d.update(format="other"), "not a pmxnoise release"),
        (lambda d: d.update(epsilon="1/2"), "accounting adds up to epsilon ., but it claims 0.5"),
        (lambda d: d["accounting"].pop(), "accounting does not list"),
        (lambda d: d["noisy_values"]["pk"].pop(), "accounting does not list"),
        (lambda d: d.pop("model"), "'model' is missing"),
        (lambda d: d.update(design=3), "damaged"),
        (lambda d: d["corrections"]["pk"].update(factor=2), "checksum"),
    ],
)
def test_a_damaged_release_is_refused(tmp_path, sample, damage, message):
    document = json.loads(sample.read_text())
    damage(document)
    (tmp_path / "release.json").write_text(json.dumps(document))
    with pytest.raises(FileError, match=message):
        trials.Release.load(tmp_path / "release.json")


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_every_format_opens_as_it_was_saved_and_saves_again(tmp_path, sample):
    release, stored = trials.Release.load(sample), json.loads(sample.read_text())
    assert list(release.corrections) == list(stored["corrections"])
    for name, found in stored["corrections"].items():
        assert [release.corrections[name].factor, *release.corrections[name].interval] == [
            found["factor"],
            *found["interval"],
        ]
    assert release.model.typical["cl"] == 6 * stored["corrections"]["pk"]["factor"]
    assert release.model.typical["v"] == 35 * stored["corrections"].get("volume", {"factor": 1})["factor"]
    assert release.model.iiv == stored["model"]["iiv"] | stored.get("variability", {})
    assert release.accounting.to_dict("records") == stored["accounting"]
    release.save(tmp_path / "again.json")
    same_release(trials.Release.load(tmp_path / "again.json"), release)


def test_format_1_generates_what_it_did():
    expected = pd.read_csv(DATA / "formats" / "release_1_seed_3.csv")
    found = trials.Release.load(SAMPLES[0]).generate(2, seed=3).data
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_categorical=False, rtol=1e-9)


def test_a_ledger_of_format_1_has_its_release_and_takes_more(tmp_path):
    ledger = trials.Ledger(shutil.copy(DATA / "formats" / "ledger_1.sqlite", tmp_path), budget=2)
    added = private(trials.generate(model(), design(), seed=1).data, ledger=ledger)
    same_release(ledger.releases[0], trials.Release.load(SAMPLES[0]))
    same_release(ledger.releases[1], added)


def test_a_release_replaces_only_a_release(tmp_path):
    release, path = trials.Release.load(SAMPLES[1]), tmp_path / "notes.json"
    path.write_text("{}")
    with pytest.raises(FileError, match="overwrite"):
        release.save(path)
    release.save(path, overwrite=True)
    same_release(trials.Release.load(path), release)
