import pandas as pd

from pmxnoise import datasets, trials


def simulated_pkpd():
    typical = {"cl": 3, "v": 50, "ka": 1.2, "lag": 0.3, "baseline": 100, "kout": 0.05, "emax": -0.9, "ec50": 250}
    model = trials.StructuralModel(
        "1cmt_oral",
        typical,
        "invented",
        pd="turnover",
        iiv={"ka": 0.4, "baseline": 0.1, "ec50": 0.3},
        residual_cv=0.1,
        allometry="WT",
        units={"time": "h", "dose": "mg", "concentration": "ng/mL"},
    )
    design = trials.TrialDesign(
        dose_levels=[0, 0.5, 2],
        dose_per="WT",
        cohort_sizes=[12, 24, 24],
        sampling={"cp": [0.5, 1, 2, 4, 8, 12, 24, 36, 48], "pd": [0, 8, 24, 36, 48, 72, 96, 144]},
        source="invented",
    )
    ranges = {"WT": (48, 108), "HT": (156, 190), "AGE": (18, 66)}
    covariates = {name: trials.Covariate(range=bounds, source="invented") for name, bounds in ranges.items()}
    covariates["SEX"] = trials.Covariate(levels=["F", "M"], source="invented")
    layout = trials.Layout(
        columns=["ID", "TIME", "AMT", "DV", "DVID", "EVID", "MDV", "ARM", "WT", "HT", "BMI", "AGE", "SEX"],
        by_cohort={"ARM": ["placebo", "low", "high"]},
        derived={"BMI": "WT / (HT / 100)**2"},
        decimals={"TIME": 2, "AMT": 1, "DV": 1, "WT": 1, "HT": 0, "BMI": 1, "AGE": 0},
        id_format="S-###",
        source="invented",
    )
    return trials.generate(model, design, seed=2, covariates=covariates, layout=layout).data


def test_the_simulated_study_is_what_its_description_says():
    pd.testing.assert_frame_equal(datasets.simulated_pkpd(), simulated_pkpd())
