import csv
import json
import os
import re
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
import support
from support import DATA, PARAMS, ROOT, everything_shown
from tables_attacks import SECRET, STRICT, simulated, summing_matrix

from pmxnoise import FileError, InputError, PmxnoiseWarning, datasets, tables

FIRMS = simulated(1).eval("area = place // 4").eval("quarter = (month + 2) // 3")
LINKED = {"places": [["area", "place"], "kind"], "seasons": ["kind", "quarter"]}


def perturbed(data=FIRMS, by=LINKED, value=("sales", "profit"), secret=SECRET, params=STRICT, **options):
    return tables.tabulate(data, by, value, "firm", secret, **options).perturb(params)


def read_back(path):
    """The rows as a reader sees them."""
    if path.suffix == ".csv":
        return list(csv.reader(path.read_text().splitlines()))[1:]
    return [[str(cell) for cell in row] for row in openpyxl.load_workbook(path).active.values][1:]


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize(("scale", "digits"), [(1, 4), (1, None), (1, 7), (1e-9, 4), (1e9, 4), (1e13, 3), ("wide", 4)])
def test_margins_are_the_exact_sums_of_the_numbers_in_the_file(tmp_path, ending, scale, digits):
    factor = 10.0 ** (FIRMS.place * 0.8 - 4) if scale == "wide" else scale
    table = perturbed(FIRMS.assign(sales=FIRMS.sales * factor, profit=FIRMS.profit * factor), LINKED["places"])
    table.export(tmp_path / f"table.{ending}", digits=digits)
    rows = read_back(tmp_path / f"table.{ending}")
    sums = summing_matrix(pd.MultiIndex.from_tuples([row[:3] for row in rows]))
    for column in (3, 4):
        values = np.array([Decimal(row[column]) for row in rows])
        finest = values[["Total" not in row for row in rows]]
        assert [finest[parts].sum() for parts in sums] == values.tolist()
        assert max(len(value.normalize().as_tuple().digits) for value in values) <= 15
        assert max(len(value.normalize().as_tuple().digits) for value in finest) <= (digits or 15)


def test_whole_numbers_stay_whole_and_add_up_as_floats():
    table = perturbed(FIRMS.eval("sales = sales // 1 + 20").query("month < 7"), ["place", "kind"], "sales")
    grid = table.pivot().data.fillna(0).to_numpy()
    assert (grid % 1 == 0).all() and (grid[:-1].sum(axis=0) == grid[-1]).all()
    assert (table.publish(digits=8).sales_pert % 1).any()
    assert (perturbed(FIRMS.assign(sales=1), ["place", "month"], "sales").publish().sales_pert % 1).any()


def test_zeros_stay_zero_and_nothing_else_becomes_one():
    records = pd.DataFrame({"firm": range(6), "place": list("AABCDD"), "sales": [0, 0, 1e-12, 1e9, 5, 0]})
    with pytest.warns(PmxnoiseWarning, match="1 record with a missing sales or profit"):
        public = perturbed(records.assign(profit=[1, 1, np.nan, 1, 1, 1]), "place").publish().set_index("place")
    assert (public.sales_pert == 0).tolist() == [True, False, False, False, False]
    assert 1e-13 <= public.sales_pert["B"] <= 2e-12 and set(public.status) == {"published"}
    assert public.profit_pert.isna().tolist() == [False, True, False, False, False]


def test_rounded_gains_and_losses_do_not_cancel_to_a_false_zero():
    pairs = pd.DataFrame({"firm": range(20_000), "sales": [1100, -1100] * 10_000}).eval("pair = firm // 2")
    pairs = pairs.assign(side=pairs.firm % 2)
    public = perturbed(pairs, ["pair", "side"], "sales").publish().pivot(index="pair", columns="side").sales_pert
    at_the_clip = public["0"].isin([110, 2090])
    assert (public.Total[~at_the_clip] != 0).all() and (public.Total.abs() < 0.5).any()
    assert public.Total.tolist() == pytest.approx((public["0"] + public["1"]).tolist(), abs=1e-6)


def test_linked_tables_agree_and_each_gets_a_sheet(tmp_path):
    table = perturbed()
    places, seasons = (table[name].publish() for name in table)
    assert list(places) == ["area", "place", "kind", "sales_pert", "profit_pert", "status"]
    shared = places.query("area == 'Total'").merge(seasons.query("quarter == 'Total'"))
    assert len(shared) == 5 and len(table.publish()) == len(places) + len(seasons)
    cells = tables.tabulate(FIRMS, LINKED, ["sales", "profit"], "firm", SECRET)
    assert cells["seasons"].perturb(STRICT).publish().equals(seasons)
    assert cells["seasons"].confidential.profit_x1.equals(table["seasons"].confidential.profit_x1)
    table.export(tmp_path / "all.xlsx")
    sheets = pd.read_excel(tmp_path / "all.xlsx", sheet_name=None, engine="openpyxl")
    assert list(sheets) == ["places", "seasons"] and sheets["seasons"].profit_pert.equals(seasons.profit_pert)
    settings = json.loads((tmp_path / "all.xlsx.json").read_text())["settings"]
    assert (settings["unit"], settings["weight"], settings["by"]["seasons"]) == ("firm", None, [["kind"], ["quarter"]])


def test_a_variable_does_not_depend_on_its_company_or_on_the_order_of_the_declaration():
    base = perturbed()["seasons"].publish().set_index(["kind", "quarter"]).profit_pert
    turned = {"b": ["quarter", "kind"], "a": ["kind", ["area", "place"]]}
    alone = perturbed(FIRMS.rename(columns={"profit": "net"})[::-1], turned, "net", indicator="profit")["b"].publish()
    assert alone.set_index(["kind", "quarter"]).net_pert.to_dict() == base.to_dict()


def test_a_pivot_holds_the_published_values():
    table = perturbed()
    public = table["places"].publish()
    expected = public.pivot(index=["area", "place"], columns="kind", values="profit_pert")
    pivot = table.pivot("place", "kind", "profit")
    pd.testing.assert_frame_equal(pivot.data, expected, check_like=True)
    assert pivot.data.index[[0, -1]].tolist() == [("0", "Total"), ("Total", "Total")] and pivot.marks.any(axis=None)
    assert f"{public.profit_pert.iloc[-1]:,}".removesuffix(".0") in repr(pivot) and " *" in repr(pivot)
    assert table.pivot("quarter").data.shape == (5, 1) and table.pivot().data.shape == (4, 5)
    assert table.pivot(columns="place").data.shape == (5, 16)


def test_the_explorer_picks_the_table_the_variable_and_the_level():
    table = perturbed()
    explorer = table.explore()
    for name, choice in {"table": "seasons", "variable": "profit", "rows": "quarter"}.items():
        explorer.controls[name].value = choice
    assert explorer.value.data.equals(table.pivot("quarter", "kind", "profit").data)
    assert perturbed(by="kind", value="sales").explore().value.data.shape == (5, 1)


def test_the_report_says_nothing_of_the_draws_or_of_one_cell(tmp_path):
    table, other = perturbed(), perturbed(secret=tables.new_secret())
    report = table.report()
    assert repr(report).replace(table.fingerprint, other.fingerprint) == repr(other.report())
    assert report.passed and report.verdicts.n_over.tolist() == [0, 0, 0] and report.losses.n_cells.min() >= 10
    finest = table["places"].assess_utility(by=["place", "kind"], value="sales").data.query("~group.str.contains('T')")
    found = report.losses.set_index("level").sales_loss["area × place × kind"]
    assert found == round(finest.theo_mean_abs.mean() / 100, 2)
    assert perturbed(by="kind").report().losses.sales_loss.isna().all()
    for _ in range(2):
        report.save(tmp_path / "review.html")
    page = (tmp_path / "review.html").read_text(encoding="utf-8")
    assert page.startswith("<!DOCTYPE html>") and "Fit to publish" in page and not re.search("(src|href)=.http", page)
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(FileError, match="overwrite=True"):
        report.save(tmp_path / "mine.html")


def test_planted_values_are_shown_and_published_nowhere(tmp_path):
    table = perturbed(pd.DataFrame({"firm": ["Zyxwv"], "place": "N", "sales": 7654321.0}), "place", "sales")
    table.export(tmp_path / "table.csv")
    shown = [everything_shown(view) for view in (table, table.pivot(), table.report(), table.explore())]
    text = "".join([*shown, *(path.read_text() for path in tmp_path.iterdir())]).replace(",", "")
    assert not [planted for planted in ("765432", "Zyxwv", SECRET[:8]) if planted in text]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"secret": tables.new_secret(), "data": FIRMS.eval("sales = 2 * sales")}, "'sales' under another secret"),
        ({"params": PARAMS}, "other parameters"),
        ({"indicator": "other"}, "other parameters"),
        ({"data": FIRMS.eval("firm = firm + 1")}, "other units"),
        ({"data": FIRMS.rename(columns={"sales": "y"}), "value": "y"}, "other parameters"),
        ({"by": "kind", "data": FIRMS.sample(frac=1, random_state=1)}, "other dimensions"),
        ({"by": LINKED | {"more": ["area", "quarter"]}}, "other dimensions"),
        ({"data": FIRMS.eval("kind = kind // 2")}, "other dimensions"),
    ],
)
def test_a_second_noise_on_the_same_figures_is_refused(tmp_path, change, message):
    perturbed().export(tmp_path / "first.xlsx")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    second = perturbed(**{"value": "sales"} | change)
    for name in ("first.xlsx", "second.csv"):
        with pytest.raises(InputError, match=message):
            second.export(tmp_path / name, overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    second.export(tmp_path / "second.csv", force=True)
    assert json.loads((tmp_path / "second.csv.json").read_text())["forced"]


def test_the_same_tables_and_new_data_are_exported_freely(tmp_path):
    perturbed().export(tmp_path / "first.xlsx")
    perturbed(FIRMS[::-1], dict(reversed(LINKED.items()))).export(tmp_path / "first.xlsx")
    perturbed(value="profit")["seasons"].export(tmp_path / "seasons.csv", digits=6)
    perturbed(FIRMS.eval("sales = 1.02 * sales"), "kind", "sales", params=PARAMS).export(tmp_path / "next.csv")
    assert [json.loads(path.read_text())["forced"] for path in tmp_path.glob("*.json")] == [False] * 3


@pytest.mark.parametrize("version", [1, 2])
def test_records_of_every_version_guard_their_folder(tmp_path, version):
    shutil.copy(DATA / "formats" / f"table_record_{version}.json", tmp_path)
    flights = datasets.airline_miles().rename(columns={"carrier": "firm"})
    with pytest.raises(InputError, match="another secret"):
        perturbed(flights, "origin", "miles").export(tmp_path / "new.csv")
    with pytest.raises(InputError, match="no fingerprint tells" if version == 1 else "other dimensions"):
        perturbed(flights, "origin", "miles", support.SECRET, PARAMS).export(tmp_path / "new.csv")


def test_noise_per_cell_is_not_exported_beside_noise_per_unit(tmp_path):
    cells = tables.tabulate(FIRMS, "kind", "sales", "firm", SECRET)
    cells.perturb(STRICT).export(tmp_path / "table.csv")
    with pytest.raises(InputError, match="no fingerprint tells"):
        tables.perturb(cells.confidential, "sales", "x1", "ck", STRICT, secret=SECRET).export(tmp_path / "table.csv")


def test_a_damaged_record_stops_an_export(tmp_path):
    (tmp_path / "old.csv.json").write_text('{"format": "pmxnoise table record", "version": 2}')
    with pytest.raises(InputError, match=r"old\.csv\.json is damaged"):
        perturbed().export(tmp_path / "table.csv")


def test_params_over_a_ceiling_are_not_exported(tmp_path):
    with pytest.warns(PmxnoiseWarning):
        weak = STRICT.commit_dominance(0.1, 4)
    with pytest.raises(InputError, match="above its ceiling"):
        perturbed(params=weak).export(tmp_path / "table.csv")
    assert not list(tmp_path.iterdir()) and not perturbed(params=weak).report().passed


def test_every_secret_that_the_pages_print_serves_only_the_example_data(tmp_path):
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    printed = set(re.findall(r"(?i)secret\W+(?:is\W+)?([0-9a-f]{64})\b", text))
    assert support.SECRET in printed
    flights = datasets.airline_miles().rename(columns={"carrier": "firm"})
    for secret in printed:
        (folder := tmp_path / secret[:8]).mkdir()
        perturbed(flights, "quarter", ["minutes", "miles"], secret).export(folder / "example.csv")
        mine = perturbed(secret=secret)
        with pytest.raises(InputError, match="printed"):
            mine.export(folder / "mine.csv")
        assert "No value is shown" in repr(mine)


def test_a_kept_secret_is_made_once_and_is_private(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        secrets = set(pool.map(tables.keep_secret, [tmp_path / "office.secret"] * 8))
    assert secrets == {tables.keep_secret(tmp_path / "office.secret")} != {tables.keep_secret(tmp_path / "other")}
    assert os.name == "nt" or (tmp_path / "office.secret").stat().st_mode & 0o777 == 0o600
    (tmp_path / "typed").write_text(f"\ufeff{SECRET.upper()}\r\n", encoding="utf-8")
    assert tables.keep_secret(tmp_path / "typed") == SECRET and len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize("content", ["", SECRET[:40], "firm,sales\n1,2\n"])
def test_a_file_without_a_secret_is_left_alone(tmp_path, content):
    (tmp_path / "file").write_text(content)
    with pytest.raises(FileError, match="does not hold a secret") as error:
        tables.keep_secret(tmp_path / "file")
    assert (tmp_path / "file").read_text() == content and SECRET[:8] not in str(error.value)


def test_many_margins_take_little_memory():
    rng = np.random.default_rng(1)
    records = pd.DataFrame({name: rng.integers(0, 2, 20_000) for name in "abcdefgh"})
    records = records.assign(firm=rng.integers(0, 2000, 20_000), sales=rng.lognormal(5, 2, 20_000))
    perturbed(records[:10], "a", "sales")
    tracemalloc.start()
    public = perturbed(records, list("abcdefgh"), "sales").publish()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(public) == 3**8 and peak < 4 * records.memory_usage().sum()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: perturbed()["regions"], "'places', 'seasons'"),
        (lambda: perturbed(by="kind")["kind"], "one table"),
        (lambda: perturbed(by={}), "at least one table"),
        (lambda: perturbed(value=[]), "value needs"),
        (lambda: perturbed(value=["sales", "sales"]), "used twice"),
        (lambda: perturbed(indicator="one"), "a different name for each"),
        (lambda: perturbed(FIRMS.assign(table=1), {"a": "table", "b": "kind"}), "result column"),
        (lambda: perturbed(params=tables.Params()), "not committed"),
        (lambda: perturbed().publish(keep="sales"), "confidential"),
        (lambda: perturbed().pivot("place", "quarter"), "columns of one table"),
        (lambda: perturbed().pivot("place", "area"), "both in the rows and in the columns"),
        (lambda: perturbed().pivot(value="a"), "'sales', 'profit'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
