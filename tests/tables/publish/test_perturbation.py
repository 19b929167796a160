import hashlib
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import DATA, PARAMS, assert_matches, everything_shown, reference

from pmxnoise import FileError, InputError, PmxnoiseWarning, tables

EXPECTED = reference("perturb")
INPUT = EXPECTED.iloc[:, :5]
SECRET = "d41f7a09c3be6258e97a0b4c1d83f625b0c9e7143a5d8f26c70e9b3158a4d6f2"


def perturbed(data=INPUT, params=PARAMS, **options):
    return tables.perturb(data, "turnover", "x1", "ck", params, **{"x2": "x2"} | options)


def test_draws_match_dominoise_bit_for_bit():
    text = pd.read_csv(DATA / "reference" / "draws.csv", dtype=str)
    for (indicator, operation, key_digits), rows in text.groupby(["indicator", "operation", "key_digits"]):
        numbers = rows[["ck", "ck_nu", "ck_eps", "nu", "eps"]].map(float)
        found = tables.draws(numbers.ck, PARAMS, indicator, operation, int(key_digits))
        assert (found[["ck_nu", "ck_eps"]].to_numpy() == numbers[["ck_nu", "ck_eps"]].to_numpy()).all()
        assert_matches(found, numbers.drop(columns="ck"))
    assert tables.draws(-0.0, PARAMS, "a").equals(tables.draws(0, PARAMS, "a"))


def test_many_keys_follow_the_recipe():
    keys = np.random.default_rng(1).random(9000)
    expected = [int(hashlib.sha512(f"{key:.9f}|50% é|sum|nu".encode()).hexdigest()[:13], 16) / 2**52 for key in keys]
    assert tables.draws(keys, PARAMS, "50% é").ck_nu.tolist() == expected


def test_the_table_and_its_assessments_match_dominoise():
    table = perturbed()
    assert_matches(table.confidential, EXPECTED)
    assert_matches(pd.concat(table.assess_utility(by).data for by in (None, "stratum")), reference("utility_empirical"))
    risks = [table.assess_risk(scenario, by=by).data for scenario in ("I", "II") for by in (None, "stratum")]
    assert_matches(pd.concat(risks), reference("risk_empirical"))


def test_shares_give_the_risk_in_one_unit():
    risk = perturbed().assess_risk()
    assert list(risk.shares)[-4:] == ["observed", "theo_mean", "theo_max", "ceiling"]
    assert 100 * risk.shares.observed.item() == risk.data.observed_pct.item() > 1


def test_groups_may_be_added_missing_or_several():
    table = perturbed(INPUT.assign(size=np.where(INPUT.turnover > 1e5, "large", None)))
    table.confidential["band"] = table.confidential.rho > 0.5
    data = table.assess_utility(["size", "band"], thresholds=[2.5]).data
    assert data.n_cells.sum() == 150 and "(missing) / True" in set(data.group) and "pct_above_2.5" in data


def test_what_the_noise_cannot_protect_is_withheld():
    totals, largest = [0, -5, np.nan, np.inf, 10, 0.07, 10, 10, 10], [0, 1, 1, 1, np.nan, 3, 0, -1, 10]
    with pytest.warns(PmxnoiseWarning, match="withhold 8 cells"):
        table = perturbed(pd.DataFrame({"turnover": totals, "x1": largest, "ck": 0.3}), x2=None)
    published = table.publish()
    assert list(published) == ["turnover_pert", "status"] and not published.attrs
    assert published.status.tolist() == ["withheld"] * 8 + ["published"] and published.turnover_pert.count() == 1
    np.testing.assert_array_equal(table.confidential.turnover_pert[:8], totals[:8])
    assert table.assess_risk().data.n_cells.item() == 1


def test_published_values_are_rounded_and_never_a_false_zero():
    rng = np.random.default_rng(1)
    totals = 10 ** rng.uniform(-6, 14, 3000)
    table = perturbed(pd.DataFrame({"turnover": totals, "x1": totals, "ck": rng.random(3000)}), x2=None)
    raw = table.confidential.turnover_pert
    assert (raw < 0).any()
    published = table.publish()
    assert published.turnover_pert.dropna().tolist() == [float(f"{value:.4g}") for value in raw[raw > 0]]
    assert (published.status == "withheld").equals(raw < 0) and table.n_withheld == (raw < 0).sum()
    assert table.publish(digits=None).turnover_pert.equals(raw.where(raw > 0))


@pytest.mark.parametrize("name", ["turnover", "x1", "x2", "ck", "rho", "rho2", "ck_nu", "ck_eps", "copy", "n_units"])
def test_confidential_columns_cannot_be_kept(name):
    with pytest.raises(InputError, match="confidential"):
        perturbed(INPUT.assign(copy=INPUT.turnover, n_units=3)).publish(keep=["stratum", name])


def test_planted_values_are_shown_and_published_nowhere(tmp_path):
    planted = {"turnover": [7654321.0, -8765432.0], "x1": [6543219.0, 1.0], "x2": 543219.0, "ck": 0.432198765}
    with pytest.warns(PmxnoiseWarning) as caught:
        table = perturbed(pd.DataFrame(planted).set_index("turnover", drop=False), secret=SECRET)
    table.export(tmp_path / "table.csv")
    files = [path.read_text() for path in tmp_path.iterdir()]
    shown = "".join([everything_shown(table), table.publish().to_csv(), str(caught[0].message), *files])
    for value in ("7654", "7.654", "8765", "6543", "5432", "4321", "0.8548", SECRET[:8]):
        assert value not in shown.replace(",", "")


def test_an_empty_table_works(tmp_path):
    table = perturbed(INPUT[:0])
    assert table.publish(keep="stratum").shape == (0, 3) and "0 cells published" in repr(table)
    assert table.assess_utility().data.empty and table.assess_risk("II", by="stratum").data.empty
    assert "<img" in table.plot_impact(colour_by="stratum")._repr_html_()
    table.export(tmp_path / "empty.csv")
    assert (tmp_path / "empty.csv").read_text() == "turnover_pert,status\n"


def test_reduce_key():
    table = perturbed(INPUT.assign(ck=7.25), reduce_key=True)
    assert table.publish().equals(perturbed(INPUT.assign(ck=0.25)).publish())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: perturbed(INPUT.drop(columns="x1")), "no column 'x1'"),
        (lambda: perturbed(EXPECTED), "would be overwritten"),
        (lambda: perturbed(INPUT.assign(ck=1.5)), r"in \[0, 1\]"),
        (lambda: perturbed(INPUT.assign(ck=np.nan)), "missing"),
        (lambda: perturbed(INPUT.assign(ck=INPUT.index), reduce_key=True), "whole number"),
        (lambda: perturbed(INPUT.assign(turnover="secret")), "has text in 150"),
        (lambda: perturbed(params=tables.Params().commit_diff()), "commit_dominance"),
        (lambda: perturbed(x2=None).assess_risk("II"), "x2"),
        (lambda: perturbed().assess_risk("linked"), "tabulate"),
        (lambda: perturbed(INPUT.assign(status="Ltd")).publish("status"), "its own column"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_exports_keep_labels_as_text(tmp_path):
    labels = ["=1+1", "@SUM(A1)", '-"a", b', "-5", "007", "NA"]
    table = perturbed(INPUT[:6].assign(label=labels))
    for ending in ("csv", "xlsx", "parquet"):
        table.export(tmp_path / f"table.{ending}", keep="label")
        back = tables.read_table(tmp_path / f"table.{ending}")
        assert back.turnover_pert.tolist() == table.publish().turnover_pert.tolist()
        assert back.label.tolist() == labels
    written = pd.read_csv(tmp_path / "table.csv", dtype=str, keep_default_na=False)
    assert written.label.tolist() == [f"'{text}" for text in labels[:3]] + labels[3:]
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "table.xlsx").active["A"]} == {"s"}
    record = json.loads((tmp_path / "table.csv.json").read_text())
    assert tables.Params(**record["params"]) == PARAMS and record["settings"]["indicator"] == "turnover"


def test_a_failed_write_leaves_the_earlier_files(tmp_path, monkeypatch):
    def disk_full(frame, path, **options):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    perturbed().export(tmp_path / "table.parquet")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(pd.DataFrame, "to_parquet", disk_full)
    with pytest.raises(FileError, match="No space left"):
        perturbed().export(tmp_path / "table.parquet", digits=2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_exporting_again_under_other_settings(tmp_path):
    other = PARAMS.commit_dominance(0.5, 4)
    for _ in range(2):
        perturbed(secret=SECRET).export(tmp_path / "table.csv")
    with pytest.raises(InputError, match="same data as 'turnover' under other parameters"):
        perturbed(INPUT[::-1], params=other, secret=SECRET).export(tmp_path / "again.csv")
    (keyless := tmp_path / "keyless").mkdir()
    for _ in range(2):
        perturbed().export(keyless / "table.csv")
    with pytest.raises(InputError, match="no fingerprint tells"):
        perturbed(params=other).export(keyless / "table.csv")
