import numpy as np
import pandas as pd
import pytest
from studies_support import mavoglurant, theo_md, warfarin
from support import design, model

from pmxnoise import datasets, trials
from pmxnoise.trials.events.roles import resolve
from pmxnoise.trials.events.timeline import order_events
from pmxnoise.trials.steward.proposal import SOURCE, as_code, propose_layout


def proposed(data, public, plan=None, roles=None, covariates=()):
    roles = resolve(data, roles, required=(), taken=covariates)
    return propose_layout(data, roles, order_events(data, roles, public.dosing()), covariates, plan)


def test_the_layout_that_made_a_study_is_found_again():
    plan = design(dose_levels=[0, 0.5, 2], dose_per="WT", cohort_sizes=[1, 2, 2])
    data = datasets.simulated_pkpd().assign(STUDY="A'1", FORM=lambda rows: rows.EVID.map({1: "tablet"}))
    layout = proposed(data, model(), plan, covariates=["WT", "HT", "AGE", "SEX"])
    assert layout == trials.Layout(
        on_doses={"FORM": "tablet"},
        on_samples={"FORM": None},
        constants={"STUDY": "A'1"},
        by_cohort={"ARM": ["placebo", "low", "high"]},
        derived={"BMI": "WT / (HT / 100)**2"},
        decimals={"TIME": 2, "AMT": 1, "DV": 1, "WT": 1, "HT": 0, "BMI": 1, "AGE": 0},
        id_format="S-###",
        source=SOURCE,
    )
    pasted = {"trials": trials}
    exec(as_code(layout), pasted)
    assert pasted["layout"] == layout


@pytest.mark.parametrize(
    ("ids", "form", "first"),
    [
        ([1, 12], "#", 1),
        ([793, 915], "#", 101),
        (["01-701-1015", "01-702-1082"], "01-000-#", 1001),
        (["007", "012"], "###", 1),
        (["Ann 1", "Bob 2"], "#", 1),
    ],
)
def test_the_form_of_an_id_keeps_no_ones_own(ids, form, first):
    layout = proposed(pd.DataFrame({"ID": ids, "TIME": 0, "AMT": 1, "DV": None}), model())
    assert (layout.id_format, layout.first_id) == (form, first)


@pytest.mark.parametrize("study", [warfarin, theo_md, mavoglurant])
def test_a_proposal_gives_a_real_studys_codes_and_types(study):
    declared = study()
    source, public, plan, roles = (declared.get(name) for name in ("data", "model", "design", "roles"))
    layout = proposed(source, public, plan, roles, declared["covariates"])
    layout = trials.Layout(**vars(layout) | {"columns": source.columns})
    data = trials.generate(public, plan, seed=1, roles=roles, covariates=declared["covariates"], layout=layout).data
    assert data.dtypes.to_dict() == source.dtypes.to_dict()
    coded = [name for name in source if name.upper() in ("EVID", "CMT", "MDV", "DVID", "OCC")]
    assert set(map(tuple, data[coded].to_numpy())) <= set(map(tuple, source[coded].to_numpy()))
    assert data.notna().all(axis=None)


def test_odd_cells_are_no_obstacle():
    rows = {"ID": [1, 1, 2, 2], "TIME": [0, 1] * 2, "AMT": [5, 0] * 2, "DV": [None, 1e308, None, 2.5]}
    layout = proposed(pd.DataFrame(rows | {"NOTE": ["a", np.zeros(2), "a", "a"], "SITE": "007"}), model())
    assert layout.constants == {"SITE": "007"} and layout.decimals["DV"] == 1
