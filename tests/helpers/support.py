import base64
import os
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pmxnoise import ReleaseWarning, RepeatedFitWarning, tables, trials

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
SECRET = "3b9e0c5fa7d24816e05c9b7a1f64d283c7a0591be8f3462d0d75ac19e6b4f820"
PARAMS = tables.Params().commit_diff().commit_dominance(sigma_nu=0.4, n=4)
PRIOR = trials.Prior((1 / 4, 4), source="test")
PRIORS = trials.Priors(pk=PRIOR)
RICH = [0, 0.25, 0.5, 1, 2, 4, 7, 9, 12, 24]


def reference(name):
    return pd.read_csv(DATA / "reference" / f"{name}.csv", converters={"ck": float})


def outside_file(name):
    path = Path(os.environ.get("PMXNOISE_TEST_DATA", ROOT.parent / "shared" / "data")) / name
    if not path.exists():
        pytest.skip(f"{name} belongs to another project and is not here")
    return path


def model(pk="1cmt_oral", pd="none", exact=False, **typical):
    values = {"cl": 6, "v": 35}
    values |= {"ka": 1.5} if pk.endswith(("oral", "mixed")) else {}
    values |= {"q": 4, "v2": 60} if pk.startswith("2") else {}
    variability = {"iiv": {}, "residual_cv": 0} if exact else {}
    return trials.StructuralModel(pk, values | typical, "test", pd=pd, **variability)


def design(**changes):
    return trials.TrialDesign(
        **{"dose_levels": [320], "cohort_sizes": [12], "sampling": RICH, "source": "test"} | changes
    )


def quietly(function, *args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ReleaseWarning)
        warnings.simplefilter("ignore", RepeatedFitWarning)
        return function(*args, **kwargs)


def noise_free(data, public=None, plan=None, priors=PRIORS, **options):
    arguments = data, public or model(), plan or design(), priors
    return quietly(trials.calibrate, *arguments, backend="public", public_source=True, **options)


def private(data, epsilon=1, public=None, priors=PRIORS, **options):
    trials.enable_dp_engines()
    return quietly(trials.calibrate, data, public or model(), design(), priors, epsilon, **options)


def factor(*args, **options):
    return noise_free(*args, **options).corrections["pk"].factor


def everything_shown(thing):
    """The HTML, the text, and the SVG inside each image."""
    html = thing._repr_html_()
    images = [base64.b64decode(data).decode() for data in re.findall(r"base64,([^\"]+)", html)]
    return "\n".join([re.sub(r"base64,[^\"]+", "", html), repr(thing), *images])


def assert_matches(found, expected, rtol=1e-9):
    assert list(found.columns) == list(expected.columns)
    for name in expected:
        if expected[name].dtype.kind in "if":
            np.testing.assert_allclose(found[name], expected[name], rtol=rtol, atol=1e-300, err_msg=name)
        else:
            assert found[name].tolist() == expected[name].tolist()
