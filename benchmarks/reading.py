"""Reading files, against pandas: python -m benchmarks.reading [ROWS]"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import xlsxwriter
from pyarrow import csv as arrow_csv

from pmxnoise import tables, trials

# Each peak is taken in a fresh process, where no memory is left over from an earlier read.
PEAK = """
import re, sys
from pathlib import Path
from pmxnoise import tables, trials
def kilobytes(field): return int(re.search(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1])
read = getattr(trials, sys.argv[1], None) or getattr(tables, sys.argv[1])
read(sys.argv[3])
Path("/proc/self/clear_refs").write_text("5")
before = kilobytes("VmRSS")
frame = read(sys.argv[2])
print((kilobytes("VmHWM") - before) / 1e3, frame.memory_usage(deep=True).sum() / 1e6)
"""


def study(rows):
    rng, place = np.random.default_rng(), np.arange(rows)
    dose, subject = place % 20 == 0, place // 20
    return pd.DataFrame(
        {
            "ID": subject + 1,
            "TIME": place % 20 * 1.25,
            "AMT": dose * 320,
            "DV": np.where(dose, np.nan, rng.lognormal(1, 1, rows).round(4)),
            "EVID": dose * 1,
            "MDV": dose * 1,
            "CMT": 2 - dose,
            "WT": rng.normal(75, 12, rows).round(1)[subject],
            "SEX": rng.choice(["F", "M"], rows)[subject],
        }
    )


def register(rows):
    rng = np.random.default_rng()
    return pd.DataFrame(
        {
            "firm": pd.Series(rng.permutation(rows)).astype(str).radd("F"),
            "region": rng.choice(["North", "South", "Île-de-France", "West"], rows),
            "activity": rng.integers(100, 999, rows),
            "staff": rng.geometric(0.05, rows),
            "turnover": rng.lognormal(8, 2, rows).round(2),
        }
    )


def cases(rows):
    """A name, the reader, the frame, its ending, and the options with which pandas writes and reads it."""
    events, firms, commas = study(rows), register(rows), {"sep": ";", "decimal": ","}
    yield "study", trials.read_events, events, "csv", {}, {}
    yield "study, . for missing", trials.read_events, events, "csv", {"na_rep": "."}, {"na_values": "."}
    yield "study, decimal commas", trials.read_events, events, "csv", commas, commas
    yield "study, spaces", trials.read_events, events, "txt", {"sep": " ", "na_rep": "NA"}, {"sep": r"\s+"}
    censored = events.assign(DV=events.DV.astype(str).mask(events.DV < 0.3, "BLQ"))
    yield "study, BLQ", trials.read_events, censored, "csv", {}, {}
    yield "register", tables.read_table, firms, "csv", {}, {}
    yield "register, decimal commas", tables.read_table, firms, "csv", commas, commas
    yield "register, quoted", tables.read_table, firms, "csv", {"quoting": 2}, {}
    yield "register, Windows-1252", tables.read_table, firms, "csv", {"encoding": "cp1252"}, {"encoding": "cp1252"}
    coded = firms.assign(firm=firms.firm.str.replace("F", "0"))
    yield "register, codes such as 007", tables.read_table, coded, "csv", {}, {"dtype": {"firm": "str"}}
    wide = pd.concat([register(max(rows // 20, 200)).add_suffix(f"_{part}") for part in range(20)], axis=1)
    yield "register, 100 columns", tables.read_table, wide, "csv", {}, {}
    yield (
        "17-digit numbers",
        tables.read_table,
        pd.DataFrame(np.random.default_rng().random((rows, 4))).add_prefix("x"),
        "csv",
        {},
        {},
    )
    yield "register, workbook", tables.read_table, firms[:20_000], "xlsx", {}, {"engine": "calamine"}


def best_seconds(*works):
    """Each work's wall and CPU seconds. They take turns, so that a busy machine slows them alike."""
    times = []
    while len(times) < 3 or (len(times) < 50 and np.sum(times) < 2):
        times.append([])
        for work in works:
            wall, cpu = time.perf_counter(), time.process_time()
            work()
            times[-1].append((time.perf_counter() - wall, time.process_time() - cpu))
    return np.min(times, axis=0)


def peak(read, path, small):
    """The rise in memory and the size of the result, in MB. Only Linux can say."""
    if not Path("/proc/self/status").exists():
        return np.nan, np.nan
    command = [sys.executable, "-c", PEAK, read.__name__, path, small]
    return tuple(map(float, subprocess.run(command, capture_output=True, check=True).stdout.split()))


def main(folder, large):
    print("Our time over pandas' (target: at most 1), and the peak of memory over the result (at most 3).\n")
    print("| File | Rows | ms | Time | CPU time | Memory |")
    print("|---|---|---|---|---|---|")
    for size, rows in {"small": 200, "large": large}.items():
        for name, read, frame, ending, writing, reading in cases(rows):
            path, small = (folder / f"{each} {name}.{ending}" for each in (size, "small"))
            write, peer = (frame.to_excel, pd.read_excel) if ending == "xlsx" else (frame.to_csv, pd.read_csv)
            write(path, index=False, **writing)
            pd.testing.assert_frame_equal(read(path), peer(path, **reading))
            ours, theirs = best_seconds(lambda: read(path), lambda: peer(path, **reading))  # noqa: B023
            memory = f"{np.divide(*peak(read, path, small)):.1f}" if size == "large" else ""
            ratios = " | ".join(f"{ratio:.2f}" for ratio in ours / theirs)
            print(f"| {name} | {len(frame):,} | {1000 * ours[0]:.1f} | {ratios} | {memory} |", flush=True)

    plain = folder / "large register.csv"
    bare, theirs = best_seconds(lambda: arrow_csv.read_csv(plain).to_pandas(), lambda: pd.read_csv(plain))[:, 0]
    print(f"\nArrow's own reader, which checks nothing, takes {bare / theirs:.2f} of pandas' time for the register.")

    with xlsxwriter.Workbook(stray := folder / "stray.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in {0: ["firm", "region", "y"], 1: ["A", "North", 1], 1_048_575: [None, None, "x"]}.items():
            sheet.write_row(row, 0, cells)
    seconds = best_seconds(lambda: tables.read_table(stray))[0, 0]
    rise = peak(tables.read_table, stray, folder / "small register, workbook.xlsx")[0]
    print(f"\nA workbook with a stray cell in its last row: {1000 * seconds:.1f} ms and {rise:.1f} MB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
