import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from support import PRIOR, PRIORS, design, everything_shown, model, noise_free

from pmxnoise import InputError, datasets, trials


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: model("3cmt_oral"), "pk must be one of"),
        (lambda: model(CL=3), "has 'CL'"),
        (lambda: model("1cmt_iv", ka=1), "has 'ka'"),
        (lambda: model(cl=0), "cl must be above 0"),
        (lambda: model(v=np.nan), "finite"),
        (lambda: model(v="35"), "single number"),
        (lambda: model(f=1.5), "at most 1"),
        (lambda: model(pd="linear", baseline=1), "lacks 'slope'"),
        (lambda: trials.StructuralModel("1cmt_iv", {"cl": 1, "v": 1}, " "), "source"),
        (lambda: trials.StructuralModel("1cmt_iv", {"cl": 1, "v": 1}, "s", iiv={"ka": 0.1}), "iiv has 'ka'"),
        (lambda: model("1cmt_iv", lag=1), "has 'lag'"),
        (lambda: model(pd="emax", baseline=1, emax=-1.1, ec50=1), "emax must be at least -1"),
        (lambda: dataclasses.replace(model(), units={"time": "fortnight"}), "unit of time"),
        (lambda: dataclasses.replace(model(), units={"dose": "mg/kg", "concentration": "mg/L"}), "dose_per"),
        (lambda: dataclasses.replace(model(), units={"dose": "mg", "concentration": "nM"}), "cannot be converted"),
        (lambda: design(dose_escalation=[1, 2]), "not both"),
        (lambda: design(dose_levels=[1, 2]), "2 cohorts"),
        (lambda: design(cohort_sizes=[2.5]), "whole"),
        (lambda: design(sampling=[]), "at least one"),
        (lambda: design(dose_times=[-1]), "at least 0"),
        (lambda: design(sampling=[[1], None], n_doses=3), "2 lists"),
        (lambda: design(dose_times=[24, 0]), "increase"),
        (lambda: design(dose_times=[0, 24], n_doses=3), "n_doses is 3"),
        (lambda: design(dose_levels=None, dose_escalation=[1, 2], dose_times=[0]), "one per dose time"),
        (lambda: design(source=""), "source"),
        (lambda: trials.Prior((4, 1), "s"), "low below high"),
        (lambda: trials.Prior((0, 1), "s"), "above 0"),
        (lambda: trials.Priors(), "at least one"),
        (lambda: trials.Priors(pk=(0.5, 2)), "must be a Prior"),
        (lambda: trials.Covariate(source="s"), "either a range or levels"),
        (lambda: trials.Covariate(levels=["a", "A"], source="s"), "letter case"),
        (lambda: trials.Roles(id="A", time="A"), "both id and time"),
        (lambda: trials.Roles(endpoints={"pk": 1}), "one of 'cp', 'pd'"),
        (lambda: trials.generate(model("1cmt_mixed"), design()), "which route"),
        (lambda: trials.generate(model("1cmt_infusion"), design()), "duration above 0"),
        (lambda: trials.generate(model(), design(duration=1)), "infusions"),
        (lambda: trials.generate(model(), design(), 10**9), "11,000,000,000 rows"),
        (lambda: trials.generate(model(), design(), covariates={"A": trials.Covariate.bootstrap()}), "needs data"),
        (lambda: noise_free(datasets.theophylline(), priors=trials.Priors(pd=PRIOR)), 'pd="none"'),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_declarations_are_values():
    for declaration in (model(), design(sampling=[[1], None], n_doses=2), PRIORS, trials.Roles(dv="Y")):
        assert pickle.loads(pickle.dumps(declaration)) == dataclasses.replace(declaration) == declaration
        assert hash(dataclasses.replace(declaration)) == hash(declaration)
    with pytest.raises(TypeError):
        model().typical["cl"] = -1


def test_roles_are_inferred_and_a_declaration_wins():
    data = datasets.theophylline().rename(columns={"ID": "Subject", "TIME": "time (h)", "AMT": "amount"})
    assert noise_free(data).roles.columns == {
        "id": "Subject",
        "time": "time (h)",
        "dv": "DV",
        "amt": "amount",
        "evid": "EVID",
    }
    with pytest.raises(InputError, match="'DV', 'Y'"):
        noise_free(data.assign(Y=1))
    assert noise_free(data.assign(Y=1), roles=trials.Roles(dv="Y")).roles.dv == "Y"
    with pytest.raises(InputError, match=r"observed value.*'LEVEL'"):
        noise_free(data.rename(columns={"DV": "LEVEL"}))
    with pytest.raises(InputError, match="2 columns are named"):
        noise_free(pd.concat([data, data.DV], axis=1), roles=trials.Roles(dv="DV"))


def test_a_partial_iiv_keeps_the_other_defaults():
    def declared(iiv):
        return dataclasses.replace(model(), iiv=iiv)

    assert declared({"ka": 0.5}).iiv == {"cl": 0.3, "v": 0.2, "ka": 0.5}
    assert declared({"v": 0}).iiv == {"cl": 0.3, "v": 0}
    assert declared({}).corrected(iiv={"cl": 0.6}).iiv == {"cl": 0.6, "v": 0}
    saved = {"pk": "1cmt_oral", "typical": model().typical, "source": "s", "iiv": {"ka": 0.5}}
    assert trials.StructuralModel.from_saved(saved).corrected(pk=2).iiv == {"cl": 0, "v": 0, "ka": 0.5}


def test_a_correction_scales_both_volumes_and_only_the_level_of_an_effect():
    public = model("2cmt_iv", "emax", baseline=10, emax=-1, ec50=2)
    changed = {"cl": 12, "v": 105, "v2": 180, "baseline": 5}
    assert public.corrected(pk=2, volume=3, pd=0.5).typical == {**public.typical, **changed}


def test_units_label_the_card_and_the_axes():
    units = {"time": "day", "dose": "mg", "concentration": "ng/mL", "effect": "%"}
    public = dataclasses.replace(model(pd="turnover", baseline=9, kout=1, emax=1, ec50=5), units=units)
    for thing, texts in (
        (public, ["6 L/day", "35 L", "1.5 per day", "5 ng/mL", "one dose of 100 mg"]),
        (trials.generate(public, design(dose_levels=[1, 2], cohort_sizes=[1, 1])), ["2 mg"]),
    ):
        shown = everything_shown(thing)
        assert all(text in shown for text in [*texts, "Time (day)", "Concentration (ng/mL)", "Effect (%)"])
