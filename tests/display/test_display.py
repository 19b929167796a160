import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import PARAMS, PRIOR, PRIORS, SECRET, design, everything_shown, model, noise_free, private

from pmxnoise import InputError, datasets, lessons, tables, trials

HOSTILE = "<script>alert(1)</script>"


def large_objects(tmp_path):
    plan = design(dose_levels=range(40), cohort_sizes=[9] * 40, n_doses=300, source=HOSTILE * 10**4)
    public = trials.StructuralModel(
        "2cmt_oral", model("2cmt_oral", "constant", baseline=1).typical, HOSTILE, pd="constant"
    )
    covariates = {HOSTILE: trials.Covariate(levels=[HOSTILE, *range(900)], source=HOSTILE)}
    study = datasets.theophylline().assign(**{HOSTILE: HOSTILE, "DVID": "cp"})
    ledger = trials.Ledger(tmp_path / "ledger", 5)
    release = private(study, 1, public, covariates=covariates, ledger=ledger)
    grid = tables.calib_dominance(
        PARAMS,
        np.arange(1, 500) / 500,
        range(1, 30),
        [0.1, 0.2],
        rho=np.arange(1, 201) / 200,
        scenario=["I", "IIa", "IIb"],
    )
    rng = np.random.default_rng(1)
    firms = pd.DataFrame(
        {"firm": rng.integers(0, 9999, 40_000), HOSTILE: rng.integers(0, 9999, 40_000), "y": rng.lognormal(size=40_000)}
    )
    cells = tables.tabulate(firms, HOSTILE, "y", "firm", SECRET, indicator=HOSTILE)
    table = cells.perturb(PARAMS)
    synthetic = release.generate(60, seed=1, design=plan)
    return [
        *(public, plan, PRIOR, trials.Priors(PRIOR, PRIOR), covariates[HOSTILE], trials.Covariate.bootstrap()),
        *(trials.Roles(id=HOSTILE), trials.preflight(PRIORS, 1, 10**6), trials.backend_status(), ledger),
        *(
            release,
            release.corrections["pk"],
            synthetic,
            synthetic.compare(study),
            trials.validate(study.assign(DVID=HOSTILE)),
        ),
        *(trials.generate(public, design(), 999), public.plot(plan), trials.audit(runs=100)),
        *(
            tables.Params(),
            tables.Params().commit_diff(),
            PARAMS,
            tables.suggest_n(),
            tables.calib_diff(tau=np.arange(1, 999) / 1000),
        ),
        *(grid, grid.plot("profile"), grid.plot("worst"), grid.plot_risk_max("n", tau=0.5), tables.calib_dominance()),
        *(
            cells,
            table,
            table.assess_utility(HOSTILE),
            table.assess_risk("linked"),
            table.plot_impact(colour_by=HOSTILE),
        ),
        lessons.two_promises(firms, HOSTILE, "y", "firm", PARAMS, 1, 5),
    ]


def test_every_view_is_small_offline_escaped_and_stable(tmp_path):
    for thing in large_objects(tmp_path):
        html, shown = thing._repr_html_(), everything_shown(thing)
        name = type(thing).__name__
        assert len(html.encode()) < 400_000, name
        assert "<script" not in shown.replace(repr(thing), ""), name
        assert not re.search(r"(src|href)=\"(?!data:)|url\((?!#)|aria-label=\"(?!Title|Subtitle)", shown), name
        assert not re.search(r"\bnan\b|NaN|undefined|\ue000| object at ", shown), name
        assert re.sub('base64,[^"]+', "", thing._repr_html_()) == re.sub('base64,[^"]+', "", html), name


def test_a_private_release_shows_no_exact_statistic():
    study = datasets.theophylline().assign(ID=lambda d: "patient-" + d.ID.astype(str))
    exact = noise_free(study)._answers["pk"][0]
    release = private(study)
    shown = everything_shown(release) + everything_shown(release.generate()) + json.dumps(release._document())
    assert "patient" not in shown and f"{exact:.9f}"[:-1] not in shown and "319.99" not in shown


@pytest.mark.parametrize(("ending", "start"), [("svg", b"<svg"), ("png", b"\x89PNG"), ("pdf", b"%PDF"), ("json", b"{")])
def test_figures_save_themselves(tmp_path, ending, start):
    PRIOR.plot().save(tmp_path / f"figure.{ending}")
    assert (tmp_path / f"figure.{ending}").read_bytes().startswith(start)
    with pytest.raises(InputError, match="ending"):
        PRIOR.plot().save(tmp_path / "figure.bmp")


def test_figures_hold_valid_altair_charts():
    grid = tables.calib_dominance(PARAMS, scenario=["I", "IIa"])
    study = noise_free(datasets.theophylline()).generate()
    plots = [
        model().plot(),
        design().plot(),
        trials.preflight(PRIORS, 1, 12).plot(),
        study.plot(),
        study.release.plot(),
    ]
    plots += [
        study.compare(study.data).plot(),
        PARAMS.plot(),
        tables.calib_diff().plot(),
        grid.plot(),
        grid.plot("worst"),
    ]
    for figure in plots:
        assert figure.chart.to_dict(validate=True)["datasets"]


def test_heavy_libraries_load_on_first_use():
    code = "import sys; from pmxnoise import datasets, lessons, tables, trials; "
    code += "repr(tables.calib_dominance()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"altair", "ipywidgets", "opendp", "vl_convert", "scipy.stats", "scipy.optimize"} & set(loaded)
