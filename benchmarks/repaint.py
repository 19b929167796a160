"""Slider to repaint in real JupyterLab, against rebuilding the same chart and displaying it again."""

import tempfile
from pathlib import Path
from statistics import median

from benchmarks import workloads as w
from tests.lab import CHROMIUM, running_lab, write_notebook

SET_UP = """
import base64, ipywidgets, vl_convert
from IPython.display import HTML, display
from pmxnoise import datasets, lessons, tables, trials

model = trials.StructuralModel("1cmt_oral", {"cl": 6, "v": 35, "ka": 1.5}, "benchmark")
design = trials.TrialDesign(dose_levels=[320], cohort_sizes=[12], sampling=[0, 1, 2, 4, 9, 24], source="benchmark")
priors = trials.Priors(trials.Prior((1 / 4, 4), "benchmark"))
release = trials.calibrate(datasets.theophylline(), model, design, priors, backend="public", public_source=True)
params = tables.Params().commit_diff().commit_dominance(0.4, 4)

def beside_a_rebuild(explorer):
    name, control = next((n, c) for n, c in explorer.controls.items() if isinstance(c, ipywidgets.SelectionSlider))
    twin = ipywidgets.SelectionSlider(options=control.options, value=control.value)
    output = ipywidgets.Output()

    def rebuild(change=None):
        setting = {key: each.value for key, each in explorer.controls.items()} | {name: twin.value}
        spec = explorer._make_scene(**setting).figure.chart.to_dict()
        source = base64.b64encode(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()).decode()
        with output:
            output.clear_output(wait=True)
            display(HTML(f'<img src="data:image/svg+xml;base64,{source}">'))

    twin.observe(rebuild, "value")
    rebuild()
    display(explorer, ipywidgets.VBox([twin, output]).add_class("rebuilt"))
"""
EXPLORERS = {
    "priors": "priors.explore()",
    "release": "release.explore()",
    "model": "model.explore(design)",
    "params": "params.explore()",
    "neighbours game": "lessons.neighbours_game()",
    "largest firm game": "lessons.largest_firm_game()",
    "promises": "lessons.explore_promises(params)",
}
# Presses keys on the first slider, and watches the picture frame by frame until it has settled.
MOVE = """async (box, keys) => {
  const picture = () => box.querySelector("svg.marks, img");
  const frame = () => new Promise(requestAnimationFrame);
  let changed = 0, redraws = 0, blank = 0, pressed, watching = true;
  const watch = (async () => {
    for (let seen = picture().outerHTML; watching; await frame()) {
      if (!picture()?.clientHeight) blank++;
      else if (picture().outerHTML !== seen) {
        [seen, changed] = [picture().outerHTML, performance.now()];
        redraws++;
      }
    }
  })();
  for (const key of keys) {
    pressed = performance.now();
    box.querySelector(".noUi-handle").dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await new Promise(resolve => setTimeout(resolve, 5));
  }
  while (!redraws || performance.now() - Math.max(changed, pressed) < 400) await frame();
  watching = false;
  await watch;
  return { delay: changed - pressed, redraws, blank };
}"""
DRAG = ["ArrowRight"] * 4 + ["ArrowLeft"] * 7 + ["ArrowRight"] * 7 + ["ArrowLeft"] * 7


def steps(box):
    box.scroll_into_view_if_needed()
    return [box.evaluate(MOVE, [key]) for key in (["ArrowRight"] * 3 + ["ArrowLeft"] * 3) * 2]


def run():
    if not CHROMIUM:
        print("Not measured: Chromium is not on the PATH.")
        return
    with tempfile.TemporaryDirectory() as folder:
        write_notebook(Path(folder, "a.ipynb"), [SET_UP, *(f"beside_a_rebuild({code})" for code in EXPLORERS.values())])
        with running_lab(Path(folder)) as lab:
            lab.open("a.ipynb")
            lab.run_all()
            w.header(
                "Explorer",
                "ms",
                "Rebuilt, ms",
                "Ratio",
                "Blank frames",
                f"Redraws in {len(DRAG)} quick moves",
                "ms after the last",
            )
            for place, name in enumerate(EXPLORERS):
                live, rebuilt = (lab.page.locator(kind).nth(place) for kind in (".pmx-explorer", ".rebuilt"))
                moves, drag = steps(live), live.evaluate(MOVE, DRAG)
                ours, theirs = (round(median(move["delay"] for move in each)) for each in (moves, steps(rebuilt)))
                blank = sum(move["blank"] for move in [*moves, drag])
                w.row(name, ours, theirs, ours / theirs, blank, drag["redraws"], round(drag["delay"]))
