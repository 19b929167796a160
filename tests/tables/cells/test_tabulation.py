import hashlib
import math
from collections import defaultdict
from itertools import product

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from support import PARAMS, ROOT, SECRET, everything_shown, outside_file

from pmxnoise import InputError, PmxnoiseWarning, datasets, tables
from pmxnoise.tables.cells import contributions
from pmxnoise.tables.publish import tabulation

BY = [["section", "division"], "region"]


def register(seed, rows=400, signed=False):
    rng = np.random.default_rng(seed)
    division = rng.integers(0, 12, rows)
    value = rng.choice([-8.0, -3, 0, 3, 5, 8], rows) if signed else rng.lognormal(5, 2, rows)
    columns = {"section": division // 4, "division": division, "region": rng.choice(["N", "S", "E", None], rows)}
    return pd.DataFrame(
        {**columns, "firm": rng.integers(0, rows // 5, rows), "y": value, "w": rng.integers(1, 4, rows) / 2}
    )


def tabulated(data, by=BY, secret=SECRET, **options):
    return tables.tabulate(data, by, "y", "firm", secret, **options)


def published(data, **options):
    return tabulated(data, **options).perturb(PARAMS).publish(digits=None)


def unit_key(identifier):
    digest = hashlib.blake2b(identifier.encode(), key=bytes.fromhex(SECRET), person=b"pmxnoise-unit", digest_size=8)
    return int(digest.hexdigest(), 16) % 10**9


def test_an_ordered_category_keeps_its_order_and_its_noise():
    data = register(0)
    compass = pd.CategoricalDtype(["N", "E", "W", "S"], ordered=True)
    ordered, plain = (published(each, by="region").fillna("?") for each in (data.astype({"region": compass}), data))
    assert ordered.region.tolist() == ["N", "E", "S", "?", "Total"]
    assert sorted(ordered.to_numpy().tolist()) == sorted(plain.to_numpy().tolist())


def test_units_that_look_alike_still_give_the_two_largest():
    firms = pd.DataFrame({"firm": [*range(9), 8], "region": list("NNNNSSSSSN"), "y": [1, 1, 1, 1, -2, -2, -2, 1, 1, 2]})
    found = tables.tabulate(firms, "region", "y", "firm", SECRET).confidential
    assert found[["x1", "x2", "n_units"]].to_numpy().tolist() == [[2, 1, 5], [-2, -2, 5], [3, -2, 9]]


def largest_first(values, total):
    return sorted(values, key=lambda value: (-abs(value), (value < 0) != (total < 0)))


@pytest.mark.parametrize("seed", range(8))
def test_against_brute_force(seed, monkeypatch):
    monkeypatch.setattr(contributions, "_BATCH", 30 if seed < 4 else 1000)
    data = register(seed, signed=seed % 2)
    parts = defaultdict(lambda: defaultdict(list))
    for row in data.fillna("?").itertuples():
        activities = [("Total", "Total"), (str(row.section), "Total"), (str(row.section), str(row.division))]
        for activity, region in product(activities, ["Total", row.region]):
            parts[*activity, region][str(row.firm)].append(row.y * row.w)
    expected = {}
    for cell, units in parts.items():
        if sums := {unit: math.fsum(values) for unit, values in units.items() if math.fsum(values)}:
            total = math.fsum(sums.values())
            x1, *others = largest_first(sums.values(), total)
            x2, *_ = largest_first([*others, 0], total - x1)
            expected[cell] = [total, x1, x2, len(sums), sum(map(unit_key, sums)) % 10**9 / 1e9]
    frame = tabulated(data, weight="w").confidential.fillna("?")
    found = {tuple(row[:3]): list(row[3:]) for row in frame.itertuples(index=False)}
    assert found.keys() == expected.keys() and len(frame) == len(found)
    assert all(found[cell] == pytest.approx(expected[cell], rel=1e-12) for cell in expected)


def test_published_values_depend_on_the_contributions_alone(monkeypatch):
    monkeypatch.setattr(contributions, "_BATCH", 500)
    data = register(1, 3000)
    base = published(data)
    cancelling = data[:4].assign(firm=-1, section=0, division=0, region="N", y=[0.1, 0.2, -0.1, -0.2])
    for variant in (
        data.sample(frac=1, random_state=1),
        data.astype({"firm": float, "division": float}),
        data.astype({"firm": str, "region": "category"}),
        data.assign(firm=[[firm, float(firm), f" {firm}"][row % 3] for row, firm in enumerate(data.firm)]),
        pd.concat([data, data.assign(firm=data.firm + 10**6, y=0), cancelling]),
        polars.from_pandas(data),
        pyarrow.table(data),
    ):
        pd.testing.assert_frame_equal(published(variant), base, check_exact=True)
    assert not (published(data, secret=tables.new_secret()).y_pert == base.y_pert).any()
    assert not (published(data, indicator="other").y_pert == base.y_pert).any()


def test_other_parameters_give_other_draws():
    cells = tabulated(register(1))
    first, second = (
        tables.perturb(cells.confidential, "y", "x1", "ck", params, secret=SECRET).confidential
        for params in (PARAMS, PARAMS.commit_dominance(0.5, 4))
    )
    assert not (first.ck_nu == second.ck_nu).any()


def test_the_documented_hash_vectors():
    cells = tabulated(pd.DataFrame({"firm": ["123", "0123"], "region": ["N", "S"], "y": 1}), "region")
    salt = hashlib.blake2b(
        b"4.00000e-01|2.55107e-02|4.00000e+00", key=bytes.fromhex(SECRET), person=b"pmxnoise-draw", digest_size=32
    ).hexdigest()
    draw = int(hashlib.sha512(f"0.500000000|turnover|sum|{salt}|nu".encode()).hexdigest()[:13], 16) / 2**52
    assert tables.draws(0.5, PARAMS, "turnover", secret=SECRET).ck_nu.item() == draw
    manual = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")
    for vector in (SECRET, cells.fingerprint, salt, repr(draw), *(f"{key:.9f}" for key in cells.confidential.ck)):
        assert vector in manual


@pytest.mark.parametrize("secret", [None, 42, "hunter2", "a" * 64, "0123456789abcdef" * 4, "correct horse " * 5])
def test_a_guessable_secret_is_refused(secret):
    with pytest.raises(InputError, match="new_secret") as error:
        tabulated(register(1), secret=secret)
    assert str(secret) not in str(error.value)


def test_the_secret_shows_only_its_fingerprint():
    secret = tables.new_secret()
    cells = tabulated(register(1), secret=f"{secret}\n")
    for shown in (repr(secret), everything_shown(cells), everything_shown(cells.perturb(PARAMS))):
        assert secret.fingerprint in shown and secret[:10] not in shown


def test_missing_values_are_counted():
    data = register(1)
    with pytest.warns(PmxnoiseWarning, match="10 records with a missing y"):
        cells = tabulated(data.assign(y=data.y.mask(data.index < 10)))
    assert cells.confidential.equals(tabulated(data[10:]).confidential) and "10 records" in repr(cells)


def test_no_records():
    assert published(register(1)[:0]).empty and set(published(register(1).assign(y=0)).y_pert) == {0}
    assert tabulated(register(1)[:0]).perturb(PARAMS).assess_risk("linked").data.empty


@pytest.mark.parametrize(
    ("change", "by", "message"),
    [
        ({"firm": None}, BY, "identifier 'firm' is missing in 400 rows"),
        ({"firm": " "}, BY, "identifier 'firm' is missing"),
        ({"y": "12 kg"}, BY, "has text"),
        ({"y": np.inf}, BY, "infinite"),
        ({"region": "total"}, BY, "like the margins"),
        ({}, [["region", "division"]], "under two parents"),
        ({}, ["region", "region"], "used twice"),
        ({"x1": 1}, ["x1"], "result column"),
        (dict.fromkeys("abcdefghijk", 1), list("abcdefghijk"), "2,048 sets of margins"),
    ],
)
def test_bad_input_is_named(change, by, message):
    with pytest.raises(InputError, match=message):
        tabulated(register(1).assign(**change), by)


@pytest.mark.parametrize("name", ["firm", "region"])
def test_two_spellings_of_one_code(name):
    records = pd.DataFrame({"firm": ["a", "b", "c"], "region": "N", "y": [1, 2, 4]})
    composed, decomposed, shouted = (records.assign(**{name: ["é", "x", code]}) for code in ("é", "e\u0301", "É"))
    pd.testing.assert_frame_equal(published(decomposed, by="region"), published(composed, by="region"))
    with pytest.raises(InputError, match=r"Rows 1 and 3 .* letter case"):
        tabulated(shouted, "region")
    assert tabulated(shouted.astype({name: "category"}), "region").confidential.n_units.iloc[-1] == 3


def test_a_total_row_is_not_taken_for_a_firm():
    records = pd.DataFrame({"firm": ["Esso", "Shell", "Total"], "region": "N", "y": [1, 2, 4]})
    assert tabulated(records, "region").confidential.y.iloc[-1] == 7
    with pytest.raises(InputError, match="Row 3 is a total"):
        tabulated(records.assign(y=[1, 2, 3]), "region")


@pytest.mark.parametrize("names", [("Total N", "Total S"), ("N subtotal", "S"), ("Summe", "Summe")])
def test_subtotal_rows_are_refused(names):
    firms = ["a", "b", names[0], "c", "d", names[1]]
    records = pd.DataFrame({"firm": firms, "region": list("NNNSSS"), "y": [1.5, 2.25, 3.75, 4.125, 8.005, 12.13]})
    with pytest.raises(InputError, match="Row 3 is a total"):
        tabulated(records, "region")


def test_codes_stay_as_written():
    codes = ["1E5", "10E4", "10.10", "10.1", "#1", "007", "7", "12345678901234567", "12345678901234568", "NA"]
    frame = tabulated(pd.DataFrame({"firm": codes, "code": codes, "y": 1}), "code").confidential
    assert sorted(frame.code[:-1]) == sorted(codes) and frame.n_units.iloc[-1] == len(codes)


def test_a_cross_too_large_is_refused():
    data = pd.DataFrame(dict.fromkeys(["firm", "y", *"abcdefghij"], np.arange(50_000)))
    with pytest.raises(InputError, match="51,150,001 possible cells"):
        tabulated(data, list("abcdefghij"))


def test_long_work_shows_progress(monkeypatch, capsys):
    tabulated(register(1))
    assert not capsys.readouterr().err
    monkeypatch.setattr(tabulation, "_QUIET_SECONDS", 0)
    tabulated(register(1))
    assert "Tabulating" in capsys.readouterr().err


def test_airline_miles():
    flights = datasets.airline_miles()
    cells = tables.tabulate(flights, [["time_zone", "destination"], "origin"], "miles", "carrier", SECRET)
    assert cells.confidential.iloc[-1].tolist()[:4] == ["Total", "Total", "Total", flights.miles.sum()]


def test_us_utilities():
    data = tables.read_table(outside_file("eia_utilities_1996.csv"))
    arguments = ["STATE", "MONTH"], "TOTREVENUE", "UTILITYID", SECRET
    table = tables.tabulate(data.query("UTILITYID != 0"), *arguments).perturb(PARAMS)
    assert table.confidential.query("STATE == 'DC' and MONTH == 'Total'")[["n_units", "rho"]].values.tolist() == [
        [1, 1]
    ]
    table = tables.tabulate(data, *arguments).perturb(PARAMS)
    values = table.publish(digits=None).TOTREVENUE_pert
    assert not (values < 0).any() and not (values == table.confidential.TOTREVENUE).any()
