"""Public declarations for three real studies, with clearance and volume right until a test puts them off."""

from support import PRIOR, outside_file

from pmxnoise import trials

SOURCE = "the literature"
UNITS = {"time": "h", "dose": "mg", "concentration": "mg/L"}


def covariates(**declared):
    return {
        name: trials.Covariate(source=SOURCE, **{"range" if isinstance(values, tuple) else "levels": values})
        for name, values in declared.items()
    }


def warfarin():
    typical = {"cl": 0.13, "v": 8, "ka": 1, "lag": 0.5, "baseline": 100, "kout": 0.05, "emax": -1, "ec50": 1}
    late = {"cp": [24, 36, 48, 72, 96, 120], "pd": [0, 24, 36, 48, 72, 96, 120]}
    rich = {"cp": [1, 3, 6, 9, 12, *late["cp"]], "pd": [*late["pd"], 144]}
    return {
        "data": trials.read_events(outside_file("warfarin.csv")),
        "model": trials.StructuralModel("1cmt_oral", typical, SOURCE, pd="turnover", allometry="wt", units=UNITS),
        "design": trials.TrialDesign(
            dose_levels=[1.5, 1.5], dose_per="wt", cohort_sizes=[14, 18], sampling=[rich, late], source=SOURCE
        ),
        "priors": trials.Priors(pk=PRIOR, pd=PRIOR),
        "roles": trials.Roles(endpoints={"cp": "cp", "pd": "pca"}),
        "covariates": covariates(wt=(35, 110), age=(18, 70), sex=["female", "male"]),
        "layout": trials.Layout(on_doses={"dv": 0}, decimals={"amt": 1, "dv": 1, "wt": 1, "age": 0}, source=SOURCE),
    }


def theo_md():
    day = [0, 0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24]
    return {
        "data": trials.read_events(outside_file("theo_md.csv")),
        "model": trials.StructuralModel("1cmt_oral", {"cl": 2.8, "v": 32, "ka": 1.5}, SOURCE, units=UNITS),
        "design": trials.TrialDesign(
            dose_levels=[320], cohort_sizes=[12], n_doses=7, sampling=[day, *[None] * 5, day], source=SOURCE
        ),
        "priors": trials.Priors(pk=PRIOR),
        "covariates": covariates(WT=(40, 110)),
        "layout": trials.Layout(on_doses={"EVID": 101, "DV": 0}, decimals={"TIME": 2, "DV": 2, "WT": 1}, source=SOURCE),
    }


def mavoglurant():
    units = UNITS | {"concentration": "ng/mL"}
    return {
        "data": trials.read_events(outside_file("mavoglurant.csv")),
        "model": trials.StructuralModel("2cmt_infusion", {"cl": 30, "v": 55, "q": 25, "v2": 110}, SOURCE, units=units),
        "design": trials.TrialDesign(
            dose_escalation=[[25, 50], [50, 25], [25], [37.5], [50]],
            cohort_sizes=[42, 42, 12, 12, 12],
            periods=2,
            duration=1 / 6,
            sampling=[0.2, 0.4, 0.6, 0.8, 1.2, 2.2, 3.2, 4.2, 6.2, 8.2, 12.2, 24.2],
            source=SOURCE,
        ),
        "priors": trials.Priors(pk=PRIOR),
        "covariates": covariates(AGE=(18, 65), SEX=[1, 2], WT=(45, 125), HT=(1.45, 2.05)),
        "layout": trials.Layout(
            on_doses={"DV": 0}, on_samples={"CMT": 2}, resets=False, decimals={"AGE": 0, "WT": 1}, source=SOURCE
        ),
    }


def put_off(study, clearance, volume):
    return study | {"model": study["model"].corrected(pk=clearance, volume=volume)}
