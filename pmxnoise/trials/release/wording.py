"""A release in words."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from pmxnoise import checks
from pmxnoise.display import Card, Notice, Table, at_most, digits, noisy, percent
from pmxnoise.privacy.neighbours import best_accuracy
from pmxnoise.trials.declare.covariates import Distribution
from pmxnoise.trials.declare.model import StructuralModel
from pmxnoise.trials.declare.priors import QUANTITIES, Priors
from pmxnoise.trials.release.file import Contents
from pmxnoise.trials.release.plan import COUNT, VARYING, Plan, covariate_query

# An attacker who is right this often has nothing left to learn. It takes an epsilon of 6.9.
_CERTAIN = 0.999


def guarantee_warnings(contents: Contents) -> list[str]:
    """A warning if epsilon is so large that it promises nothing."""
    epsilon = float(contents.plan.epsilon or 0)
    if contents.is_preview or best_accuracy(epsilon) <= _CERTAIN:
        return []
    return [
        f"At ε = {digits(epsilon, 6)} the guarantee is empty: an attacker could be right over 99.9% of the time about "
        "whether a subject took part. Treat this release as confidential, and see preflight for what less would buy."
    ]


def notices(contents: Contents) -> list[Notice]:
    plan, doubts = contents.plan, guarantee_warnings(contents)
    if plan.epsilon is None:
        doubts.append("Not differentially private: no noise was added.")
    elif plan.bootstrapped:
        taken = f"{checks.listing(plan.bootstrapped)} came from the data, outside the budget"
        doubts.append(f"Not differentially private: {taken}.")
    preview = Notice("Not differentially private: a preview, whose noise is simulated with NumPy from a seed.", "info")
    return [
        *[preview] * contents.is_preview,
        *(Notice(text, "danger") for text in doubts),
        *(Notice(text, noisy=True) for text in contents.findings.warnings),
    ]


def provenance(plan: Plan) -> pd.DataFrame:
    inputs: dict[str, Any] = {"model": plan.model, "design": plan.design}
    inputs |= {f"{name} prior": prior for name in QUANTITIES if (prior := getattr(plan.priors, name))}
    inputs |= {f"covariate {name}": covariate for name, covariate in plan.covariates.items()}
    inputs |= {"layout": plan.layout} if plan.layout else {}
    return pd.DataFrame({"input": list(inputs), "source": [declared.source for declared in inputs.values()]})


def query_title(query: str, priors: Priors) -> str:
    """What a query is about."""
    kinetics = "Clearance and volume" if "volume" in priors.released else QUANTITIES["pk"]
    titles = {COUNT: "Number of subjects", "pk": kinetics, "pd": QUANTITIES["pd"]}
    return titles.get(query, query.replace(covariate_query(""), "Covariate ", 1))


def budget_table(priors: Priors, shares: Mapping[str, float | None]) -> Table:
    """How epsilon is split between the queries."""
    rows = pd.DataFrame({"Query": [query_title(query, priors) for query in shares], "ε": list(shares.values())})
    rows["Share of the budget"] = rows["ε"] / rows["ε"].sum()
    return Table("How the budget is split", rows, formats={"Share of the budget": percent})


def summary(contents: Contents, corrected: StructuralModel) -> Card:
    plan, findings = contents.plan, contents.findings
    facts = {QUANTITIES[name]: found.text() for name, found in findings.corrections.items()}
    for name in ("pk", "volume"):
        if name in findings.corrections:
            facts[f"Corrected {QUANTITIES[name].lower()}"] = _corrected(VARYING[name], contents, corrected)
    facts |= {f"Covariate {name}": noisy(_described(found)) for name, found in findings.distributions.items()}
    facts["Subjects (noisy count)" if plan.epsilon else "Subjects"] = noisy(f"{findings.n_subjects:,.0f}")
    facts["Method"] = plan.method.name
    tables = [budget_table(plan.priors, plan.shares)] if plan.epsilon else []
    headings = {"input": "Input", "source": "Source"}
    tables.append(Table("Sources of the public inputs", provenance(plan), headings=headings))
    return Card("Its release", _guarantee(contents), facts, tables=tables)


def _guarantee(contents: Contents) -> str:
    if contents.plan.epsilon is None:
        return "No noise was added, because the data was declared public. This release claims no privacy."
    epsilon = float(contents.plan.epsilon)
    stated = f"ε = {digits(epsilon, 6)}"
    if contents.is_preview:
        return f"A release at {stated} could look like this. The data is public, and nothing was spent."
    if guarantee_warnings(contents):
        return f"Noise was added at {stated}, which is too little to hide anyone."
    change = percent(math.expm1(epsilon)) if epsilon < 0.1 else f"a factor of {digits(math.exp(epsilon))}"
    return (
        f"{'This release is' if contents.formal_dp else 'Only the corrections are'} differentially private at "
        f"{stated}: adding or removing any one subject changes the probability of any result by "
        f"{change if change.startswith('under') else f'at most {change}'}. An attacker who knows everyone else, and "
        f"must guess whether that subject took part, is right {at_most(float(best_accuracy(epsilon)))} of the time; "
        "a coin scores 50%."
    )


def _corrected(parameter: str, contents: Contents, corrected: StructuralModel) -> str:
    public = contents.plan.model
    released, declared = contents.findings.variability.get(parameter), percent(public.iiv.get(parameter, 0))
    # Whether there is a released CV depends on the noise too, so the mark stands either way.
    spread = noisy(f"{declared} (assumed)" if released is None else percent(round(released, 2)))
    value, unit = digits(corrected.typical[parameter]), f" {public.unit(parameter)}".rstrip()
    return (
        f"{noisy(value)}{unit} with a CV of {spread} between subjects; "
        f"declared {digits(public.typical[parameter])}{unit} and {declared}"
    )


def _described(found: Distribution) -> str:
    if found.mean is not None:
        return f"mean {digits(found.mean)}" + ("" if found.sd is None else f", SD {digits(found.sd, 2)}")
    shares = [
        f"{level} {percent(share)}" for level, share in zip(found.levels or (), found.proportions or (), strict=True)
    ]
    return ", ".join(shares[:8]) + (", …" if len(shares) > 8 else "")
