import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from display_support import CARDS, VIEWS, WEIGHT, pictures, tips, words
from support import PARAMS, PRIOR, PRIORS, SECRET, design, everything_shown, model, noise_free, private

from pmxnoise import datasets, lessons, tables, trials
from pmxnoise.display import Card, Shown, card_of, theme
from pmxnoise.display.cells import written

HOSTILE = "<script>alert(1)</script>"
CLUMSY = r"a factor of 1(?![\d.,]\d|\d)|at (?:most|least) (?:over|under)|\b(?:nan|NaN|inf|undefined)\b"
RAW_NUMBER = r"\d\.\d{9}|\de[-+]\d\d\b"
# The two noise parameters go by these names everywhere.
COLUMN_NAME = r"(?<!sigma)_|^(?:rho|EZ|CI)$"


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
        assert not re.search(r"\bnan\b|NaN|undefined|\ufdd0| object at ", shown), name
        assert re.sub('base64,[^"]+', "", thing._repr_html_()) == re.sub('base64,[^"]+', "", html), name


def shown_every_time(secrets, views):
    """The secrets that every one of the views prints, to whatever three or more digits it gives."""

    def prints(text, secret):
        numbers = [number.replace(",", "") for number in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]
        telling = [number for number in numbers if len(number.replace(".", "").lstrip("0")) >= 3]
        return any(f"{secret:.{len(number.partition('.')[2])}f}" == number for number in telling)

    texts = [words(view) for view in views]
    return [name for name, secret in secrets.items() if all(prints(text, secret) for text in texts)]


def test_a_private_release_shows_no_exact_statistic():
    study = trials.generate(model(cl=11.3), design(), 137, seed=1).data
    study = study.assign(ID="patient-" + study["ID"].astype(str), WT=61.7)
    options = {"covariates": {"WT": WEIGHT}}
    exact = noise_free(study, **options)
    secrets = {"factor": exact.corrections["pk"].factor, "subjects": 137, "weight": 61.7}
    # Noise can land on the truth, but not eight times running.
    releases = [private(study, 0.3, **options) for _ in range(8)]
    assert shown_every_time(secrets, releases) == []
    assert shown_every_time(secrets, [release.generate(5) for release in releases]) == []
    assert "patient" not in everything_shown(releases[0]) + everything_shown(releases[0].generate())
    # The same search finds all three in a release without noise.
    assert shown_every_time(secrets, [exact]) == list(secrets)


def parts_of(card):
    return [card, *(part for inner in [*card.sections, *card.folded] for part in parts_of(inner))]


@pytest.mark.parametrize("name", VIEWS)
def test_every_view_keeps_the_rules_of_wording_colour_and_size(name):
    view = VIEWS[name]()
    text, page = words(view), view._repr_html_()
    assert not re.findall(CLUMSY, text) and not re.findall(RAW_NUMBER, repr(view))
    for picture in pictures(page):
        assert float(re.search(r'width="([\d.]+)"', picture)[1]) <= theme.ROOM
        assert min(map(float, re.findall(r'font-size="([\d.]+)', picture))) >= 12
        assert set(re.findall(r'(?:fill|stroke)="([^"]+)"', picture)) <= {*theme.DARK, "none", "transparent"}
    card = card_of(view) if isinstance(view, Shown) else view._still()
    for part in parts_of(card):
        for table in part.tables:
            headings = [] if table.verbatim else written(table).headings
            # The example's own column is the user's word.
            assert not [each for each in headings if re.search(COLUMN_NAME, each.replace("time_zone", ""))]
        for figure in (draw() for draw in part.figures):
            assert len(figure.data) and tips(figure.image()), figure.title
            figure.chart.to_dict(validate=True)


def test_every_kind_of_card_is_among_the_views():
    listed = {kind for build in CARDS.values() for kind in type(build()).__mro__}
    assert {kind for kind in Shown.__subclasses__() if kind.__module__.startswith("pmxnoise.")} - listed == {Card}


def test_heavy_libraries_load_on_first_use():
    code = "import sys; from pmxnoise import datasets, lessons, tables, trials; "
    code += "repr(tables.calib_dominance()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"altair", "ipywidgets", "opendp", "vl_convert", "scipy.stats", "scipy.optimize"} & set(loaded)
