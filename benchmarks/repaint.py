"""Slider to repaint in real JupyterLab, against rebuilding the same chart and displaying it again."""

import tempfile
from pathlib import Path
from statistics import median

from tests.helpers.lab import CHROMIUM, running_lab, write_notebook

TARGET = 0.5
SET_UP = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[1] / "tests" / "helpers")!r})
import base64, ipywidgets, vl_convert
from IPython.display import HTML, display
from display_support import EXPLORERS

def beside_a_rebuild(name):
    explorer = EXPLORERS[name]()
    key, control = next((key, each) for key, each in explorer.controls.items() if each.kind == "slider")
    twin, output = ipywidgets.SelectionSlider(options=control.options, value=control.value), ipywidgets.Output()

    def rebuild(change=None):
        scene = explorer._make_scene(**explorer._setting() | {{key: twin.value}})
        images = [vl_convert.vegalite_to_svg(figure.chart.to_dict()).encode() for figure in scene.figures]
        with output:
            output.clear_output(wait=True)
            for image in images:
                display(HTML('<img src="data:image/svg+xml;base64,%s">' % base64.b64encode(image).decode()))

    twin.observe(rebuild, "value")
    rebuild()
    display(explorer, ipywidgets.VBox([twin, output]).add_class("rebuilt"))
"""
EXPLORERS = [f"{name} explorer" for name in ("priors", "release", "model", "params", "promises")]
EXPLORERS += ["study tradeoff", "table tradeoff"]
# Moves the first slider by some steps, and watches the picture frame by frame until it has settled.
MOVE = """async (box, steps) => {
  const picture = () => box.querySelector("svg.marks, img");
  const frame = () => new Promise(requestAnimationFrame);
  let changed = 0, redraws = 0, blank = 0, pressed, watching = true;
  const watch = (async () => {
    for (let seen = picture().outerHTML; watching; await frame()) {
      if (!picture()?.getBoundingClientRect().height) blank++;
      else if (picture().outerHTML !== seen) {
        [seen, changed] = [picture().outerHTML, performance.now()];
        redraws++;
      }
    }
  })();
  for (const step of steps) {
    pressed = performance.now();
    const range = box.querySelector("input[type=range]"), key = step > 0 ? "ArrowRight" : "ArrowLeft";
    range?.stepUp(step);
    range?.dispatchEvent(new Event("input"));
    box.querySelector(".noUi-handle")?.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    await new Promise(resolve => setTimeout(resolve, 5));
  }
  while (!redraws || performance.now() - Math.max(changed, pressed) < 700) await frame();
  watching = false;
  await watch;
  return { delay: changed - pressed, redraws, blank };
}"""
DRAG = [1] * 4 + [-1] * 7 + [1] * 7 + [-1] * 7


def single_steps(box):
    box.scroll_into_view_if_needed()
    return [box.evaluate(MOVE, [step]) for step in (1, 1, -1, -1)]


def main():
    if not CHROMIUM:
        print("Not measured: Chromium is not on the PATH.")
        return
    with tempfile.TemporaryDirectory() as folder:
        write_notebook(Path(folder, "a.ipynb"), [SET_UP, *(f"beside_a_rebuild({name!r})" for name in EXPLORERS)])
        with running_lab(Path(folder)) as lab:
            lab.open("a.ipynb")
            lab.run_all()
            for place, name in enumerate(EXPLORERS):
                live, rebuilt = (lab.page.locator(kind).nth(place) for kind in (".pmx-explorer", ".rebuilt"))
                # By turns, so that a change in the machine's load falls on both.
                moves, rebuilds = [], []
                for _ in range(2):
                    moves += single_steps(live)
                    rebuilds += single_steps(rebuilt)
                live.scroll_into_view_if_needed()
                drag = live.evaluate(MOVE, DRAG)
                ours, plain = (median(move["delay"] for move in each) for each in (moves, rebuilds))
                print(
                    f"{name}: {ours:.0f} ms against {plain:.0f} ms, a ratio of {ours / plain:.2f} (target: at most "
                    f"{TARGET}); {sum(move['blank'] for move in [*moves, drag])} blank frames; {len(DRAG)} quick moves "
                    f"take {drag['redraws']} redraws, the last after {drag['delay']:.0f} ms"
                )


if __name__ == "__main__":
    main()
