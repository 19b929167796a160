import shutil

import pytest
from lab import CHROMIUM, running_lab, write_notebook
from playwright.sync_api import expect
from support import ROOT

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
expect.set_options(timeout=60_000)

SET_UP = """
from pmxnoise import datasets, lessons, tables, trials
model = trials.StructuralModel("1cmt_oral", {"cl": 6, "v": 35, "ka": 1.5}, "test")
design = trials.TrialDesign(dose_levels=[320], cohort_sizes=[12], sampling=[1, 4, 24], source="test")
priors = trials.Priors(trials.Prior((1 / 4, 4), "test"))
trials.enable_dp_engines()
release = trials.calibrate(datasets.theophylline(), model, design, priors, 1)
params = tables.Params().commit_diff().commit_dominance(0.4, 4)
"""
EXPLORERS = [
    "priors.explore()",
    "release.explore()",
    "model.explore(design)",
    "params.explore()",
    "tables.calib_dominance(params).explore()",
    "tables.calib_diff().explore()",
    "lessons.neighbours_game()",
    "lessons.largest_firm_game()",
    "lessons.explore_promises(params)",
]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    shutil.copy(ROOT / "notebooks" / "01_first_release.ipynb", folder)
    write_notebook(folder / "explorers.ipynb", [SET_UP, *EXPLORERS])
    with running_lab(folder, height=6000) as lab:
        yield lab


@pytest.fixture
def lab(served):
    yield served
    assert not served.outside_requests and not served.errors


def drawn_charts(lab):
    return lab.page.locator(".pmx-figure img").evaluate_all(
        "async images => (await Promise.all(images.map(image => image.decode()))).length"
    )


def test_the_first_notebook_shows_its_charts_untrusted_and_after_a_run(lab):
    lab.open("01_first_release.ipynb")
    expect(lab.page.locator(".pmx-figure img")).to_have_count(7)
    assert drawn_charts(lab) == 7

    lab.run_all()
    expect(lab.page.locator(".pmx-explorer svg.marks")).to_have_count(2)
    expect(lab.page.get_by_text("This release is differentially private at ε = 1").first).to_be_visible()
    assert drawn_charts(lab) == 5
    lab.command("docmanager:save")


def test_every_explorer_answers_its_controls(lab):
    lab.open("explorers.ipynb")
    lab.run_all()
    expect(lab.page.locator(".pmx-explorer svg.marks")).to_have_count(len(EXPLORERS))
    for explorer in lab.page.locator(".pmx-explorer").all():
        answer, chart = explorer.locator(".pmx-lead"), explorer.locator(".pmx-figure")
        sentence, picture = answer.inner_text(), chart.inner_html()
        if (sliders := explorer.locator(".noUi-handle")).count():
            sliders.first.press("ArrowRight")
        else:
            explorer.locator("select").all()[:3][-1].select_option(index=1)
        expect(answer).not_to_have_text(sentence)
        expect(chart).not_to_have_js_property("innerHTML", picture)

    game = lab.page.locator(".pmx-explorer", has_text="Was this subject in the study?")
    game.locator("select").select_option(index=1)
    expect(game).to_contain_text("it came from the study")
    game.locator(".noUi-handle").last.press("ArrowRight")
    expect(game).to_contain_text("Which study did it come from?")
    expect(game.locator("select")).to_have_value("not yet")
