"""The first card and the first explorer in a new kernel, against the same work done plainly in that kernel's place."""

import tempfile
from pathlib import Path
from statistics import median

from jupyter_client.manager import start_new_kernel

from pmxnoise import tables

RUNS = 5
TARGETS = {"first card": 0.5, "first explorer": 0.25}
# Each cell follows the last at once, as in "Run All", so nothing is gained from a user's pauses.
OURS = [
    "from pmxnoise import tables; params = tables.Params().commit_diff().commit_dominance(0.4, 4)",
    "params",
    "params.explore()",
]
PLAIN = [
    "import json, pandas; spec = json.load(open({spec!r}))",
    "import altair, vl_convert; svg = vl_convert.vegalite_to_svg(spec)",
    "import anywidget; anywidget.AnyWidget(); vl_convert.javascript_bundle(); svg = vl_convert.vegalite_to_svg(spec)",
]


def seconds(cells):
    """How long a new kernel is busy with each cell after the first."""
    manager, client = start_new_kernel()
    try:
        spans = []
        for cell in cells:
            messages = []
            reply = client.execute_interactive(cell, output_hook=messages.append, timeout=120)
            assert reply["content"]["status"] == "ok", reply["content"]
            spans.append((messages[-1]["header"]["date"] - messages[0]["header"]["date"]).total_seconds())
        return spans[1:]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        spec = str(Path(folder, "spec.json"))
        tables.Params().commit_diff().commit_dominance(0.4, 4).plot().save(spec)
        runs = [(seconds(OURS), seconds([cell.format(spec=spec) for cell in PLAIN])) for _ in range(RUNS)]
    for place, (name, target) in enumerate(TARGETS.items()):
        ours, plain = (median(run[side][place] for run in runs) for side in (0, 1))
        print(f"{name}: {ours:.2f} s against {plain:.2f} s, a ratio of {ours / plain:.2f} (target: at most {target})")


if __name__ == "__main__":
    main()
