"""An ODE solver that follows one subject from event to event. It shares no code with the package."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp


def written_out(records, typical, mixed=True, history=0):
    """(time, amount, rate, compartment) for every dose that enters the body; 0 is the depot and 1 the centre.

    F times AMT enters. A stated RATE is the rate at which it does, and a stated DUR is how long it takes.
    """
    doses = []
    for record in records:
        depot = record.get("CMT", 1) == 1 and "ka" in typical
        amount = record["AMT"] * (typical["f"] if depot or not mixed else 1)
        rate = record.get("RATE") or (amount / record["DUR"] if record.get("DUR") else 0)
        start = record["TIME"] + typical.get("lag", 0) * depot
        numbers = range(-history if record.get("SS") else 0, int(record.get("ADDL", 0)) + 1)
        doses += [(start + k * record.get("II", 0), amount, rate, int(not depot)) for k in numbers]
    return doses


def solved(typical, doses, times, scale=1):
    """Concentrations and turnover responses. A sample at a dose's time comes before it."""
    p = {"ka": 0, "q": 0, "v2": 1, "baseline": 1, "kout": 0, "emax": 0, "ec50": 1} | dict(typical)

    def slopes(_, state, inflow):
        depot, central, peripheral, response = state
        c, exchange = central / p["v"], p["q"] * (central / p["v"] - peripheral / p["v2"])
        target = p["baseline"] * (1 + p["emax"] * scale * c / (p["ec50"] + scale * c))
        absorbed = p["ka"] * depot
        return [
            inflow[0] - absorbed,
            inflow[1] + absorbed - p["cl"] * c - exchange,
            exchange,
            p["kout"] * (target - response),
        ]

    spans = [(time, time + amount / rate, rate, where) for time, amount, rate, where in doses if rate]
    stops = sorted({*times, *(dose[0] for dose in doses), *(span[1] for span in spans)})
    stops = [stop for stop in stops if stop <= max(times)]
    states = {stops[0]: np.array([0, 0, 0, p["baseline"]], float)}
    for start, stop in pairwise(stops):
        state = states[start].copy()
        for time, amount, rate, where in doses:
            state[where] += amount * (time == start and not rate)
        inflow = [sum(rate for a, b, rate, to in spans if to == where and a <= start < b) for where in (0, 1)]
        path = solve_ivp(slopes, (start, stop), state, "LSODA", args=(inflow,), rtol=1e-10, atol=1e-12)
        states[stop] = path.y[:, -1]
    found = np.array([states[time] for time in times])
    return scale * found[:, 1] / p["v"], found[:, 3]


def table(doses, times, endpoint=None):
    rows = pd.concat([pd.DataFrame({"TIME": times, "AMT": 0.0}), pd.DataFrame(doses)]).fillna(0)
    rows = rows.sort_values("TIME", kind="stable").assign(ID=1).reset_index(drop=True)
    return rows.assign(DVID=endpoint) if endpoint else rows


def random_records(rng, count=4):
    return [
        {
            "TIME": rng.uniform(0, 50),
            "AMT": rng.uniform(50, 200),
            **[{}, {"RATE": 5}, {"RATE": 80}, {"DUR": 3}][rng.integers(4)],
            "CMT": rng.integers(1, 3),
            "II": rng.uniform(4, 24),
            "ADDL": rng.integers(0, 5),
        }
        for _ in range(count)
    ]
