from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
import support

from pmxnoise import BudgetError, PmxnoiseWarning, datasets, trials
from pmxnoise.privacy.ledger import BudgetFile

pytestmark = pytest.mark.filterwarnings("ignore::pmxnoise.ReleaseWarning")
WEIGHT = {"WT": trials.Covariate(range=(40, 120), source="test")}


@pytest.fixture
def ledger(tmp_path):
    trials.enable_dp_engines()
    return trials.Ledger(tmp_path / "study.ledger", budget=5)


def once(ledger, **changes):
    public = {"model": support.model(), "design": support.design(), "priors": support.PRIORS, "covariates": WEIGHT}
    arguments = {"data": datasets.theophylline(), **public, "epsilon": 0.7} | changes
    return trials.calibrate_once(**arguments, ledger=trials.Ledger(ledger.path))


def test_calls_that_start_together_spend_once_and_agree(ledger):
    with ThreadPoolExecutor(4) as pool:
        releases = list(pool.map(lambda _: once(ledger), range(4)))
    assert ledger.spent == 0.7 and all(each.formal_dp for each in releases)
    assert len({(each.n_subjects, each.corrections["pk"].factor) for each in releases}) == 1


def test_a_study_with_every_kind_of_declaration_is_recognised(ledger):
    typical = {"cl": 3, "v": 50, "ka": 1.2, "lag": 0.3, "baseline": 100, "kout": 0.05, "emax": -0.9, "ec50": 250}
    units = {"time": "h", "dose": "mg", "concentration": "ng/mL"}
    sampling = {"cp": [1, 4, 24], "pd": [0, 24]}
    declared = {
        "data": datasets.simulated_pkpd().rename(columns={"DV": "LEVEL"}),
        "model": trials.StructuralModel("1cmt_oral", typical, "test", pd="turnover", allometry="WT", units=units),
        "design": support.design(dose_levels=[0, 2], cohort_sizes=[12, 48], dose_per="WT", sampling=sampling),
        "priors": trials.Priors(pk=support.PRIOR, pd=support.PRIOR, volume=False),
        "covariates": WEIGHT | {"SEX": trials.Covariate(levels=["F", "M"], source="test")},
        "roles": trials.Roles(dv="LEVEL", endpoints={"cp": "cp", "pd": "pd"}),
        "split": {"pk": 5},
    }
    assert once(ledger, **declared).model == once(ledger, **declared).model and ledger.spent == 0.7


@pytest.mark.parametrize(
    "change",
    [
        {"epsilon": 1},
        {"model": support.model(cl=5)},
        {"design": support.design(cohort_sizes=[13])},
        {"priors": trials.Priors(pk=trials.Prior((1 / 3, 3), source="test"))},
        {"covariates": {}},
        {"split": {"pk": 9}},
        {"min_observations": 2},
        {"data": datasets.theophylline().iloc[:-1]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_change_is_named_and_spends_nothing(ledger, change):
    first = once(ledger)
    with pytest.raises(BudgetError, match=f"was made: {next(iter(change))}\\. .*number 2: 4.3 of the budget"):
        once(ledger, **change)
    assert ledger.spent == 0.7 and once(ledger).model == first.model


def test_the_layout_may_change(ledger):
    assert once(ledger).model == once(ledger, layout=trials.Layout(decimals={"DV": 1}, source="test")).model


def test_only_the_next_number_spends_again(ledger):
    first = once(ledger)
    with pytest.raises(BudgetError, match="is number 2, not 3"):
        once(ledger, number=3)
    second = once(ledger, number=2, epsilon=1)
    assert once(ledger, number=2, epsilon=1).model == second.model != first.model == once(ledger).model
    assert ledger.spent == 1.7


def test_an_interrupted_spend_is_not_repeated_unasked(ledger):
    BudgetFile(ledger.path, None).spend(Fraction(1), "interrupted")
    with pytest.raises(BudgetError, match=r"was interrupted.*number 2"):
        once(ledger)
    assert once(ledger, number=2).model == once(ledger, number=2).model and ledger.spent == 1.7


def test_the_hash_of_the_data_stays_in_its_own_file(ledger):
    release = once(ledger)
    (note,) = set(ledger.path.parent.iterdir()) - {ledger.path}
    digest = note.read_text().split('"')[-2]
    assert len(digest) == 64 and digest not in str(release.document())
    assert digest.encode() not in ledger.path.read_bytes()
    note.unlink()
    with pytest.warns(PmxnoiseWarning, match="nothing shows that release 1 was made from this data"):
        assert once(ledger).model == release.model


def test_a_second_ledger_refuses_data_that_another_has_spent_on(ledger, tmp_path):
    second = trials.Ledger(tmp_path / "second.ledger", budget=5)
    both = [ledger.path, second.path]
    with pytest.raises(BudgetError, match="remains"):
        once(second, epsilon=6, others=both)
    once(ledger, others=both)
    with pytest.raises(BudgetError, match=r"study\.ledger has spent on this data"):
        once(second, others=both)
    once(ledger, number=2, others=both)
    assert (ledger.spent, second.spent) == (1.4, 0)
