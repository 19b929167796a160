"""A student who moves the controls finds what the lessons and their questions say."""

import pytest
import support
from course_support import cells_of

from pmxnoise import lessons, tables
from pmxnoise.lessons.questions import EXERCISES

PARAMS = tables.Params(tau_dominance=0.5).commit_diff().commit_dominance(sigma_nu=0.4, n=4)


def moved(explorer, **setting):
    for name, value in setting.items():
        explorer.controls[name].value = value
    return explorer


def follow(lesson, **moves):
    """Run a lesson's code, and move each named explorer as soon as it appears."""
    names = {}
    for cell in cells_of(lesson):
        exec(cell.source.replace("%reload_ext pmxnoise", ""), names)
        for name in moves.keys() & names.keys():
            moved(names[name], **moves.pop(name))
    assert not moves
    return names


@pytest.mark.filterwarnings("ignore::pmxnoise.ReleaseWarning")
def test_lesson_1_compares_the_study_that_was_drawn():
    synthetic = follow("01_first_release", explorer={"n_subjects": 30, "seed": 7})["synthetic"]
    assert (synthetic.data["ID"].nunique(), synthetic.settings["seed"]) == (30, 7)


def test_lesson_2_adds_covariates_to_the_chosen_setting():
    chosen = follow("02_what_epsilon_buys", explorer={"epsilon": 0.3, "n_subjects": 500, "fold": 4})["chosen"]
    assert (chosen.epsilon, chosen.n_subjects, chosen.priors.pk.fold) == (0.3, 500, pytest.approx(4))


def test_lesson_4_commits_what_both_explorers_chose():
    moves = {"explorer": {"sigma_eps": 0.04, "sigma_nu": 0.6}, "picture": {"n": 3, "ceiling": 0.7}}
    params = follow("04_calibrating_table_noise", **moves)["params"]
    assert (params.sigma_eps, params.sigma_nu, params.n, params.tau_dominance) == (0.04, 0.6, 3, 0.7)


def test_lesson_5_hands_out_the_chosen_table(capsys):
    follow("05_microdata_to_table", explorer={"table": "seasons"})
    assert "Q4" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "answer", "setting"),
    [
        ("subjects_for_a_tenth", 120, {"epsilon": 0.1, "n_subjects": 120}),
        ("epsilon_for_500", 0.025, {"epsilon": 0.025, "n_subjects": 500}),
    ],
)
def test_the_answers_of_lesson_2_are_on_the_sliders(name, answer, setting):
    explorer = support.PRIORS.explore(epsilon=1, n_subjects=12)
    error = explorer.value.fold_errors["pk"]
    assert all(value in dict(explorer.controls[control].options).values() for control, value in setting.items())
    assert moved(explorer, **setting).value.fold_errors["pk"] == pytest.approx(error, abs=0.03)
    assert EXERCISES[name]().accepts(answer)


def test_no_epsilon_reaches_a_truth_outside_the_prior():
    explorer = moved(support.PRIORS.explore(epsilon=10), fold=4, truth=0.25)
    assert explorer.value.landings("simplex", 0.25).min() >= 0.49 and EXERCISES["narrow_prior"]().accepts("None")


def test_the_game_shows_the_bound_that_is_asked_for():
    assert EXERCISES["attacker_bound"]().accepts(100 * moved(lessons.neighbours_game(0.5), fits=3).value.bound)


def test_only_the_right_change_mends_scenario_ii():
    changes = {"Raise n to 8": {"n": 8}, "Lower n to 4": {"n": 4}, "Lower sigma_eps to 0.02": {"sigma_eps": 0.02}}
    question = EXERCISES["second_firm"]()
    assert moved(PARAMS.explore(), sigma_nu=0.5, n=6).value.overshoots == ["prule"]
    for choice in question.choices:
        params = moved(PARAMS.explore(), **{"sigma_nu": 0.5, "n": 6} | changes[choice]).value
        assert question.accepts(choice) == (not params.overshoots)


def test_both_promises_lose_the_same_at_the_crossing_point():
    rows = moved(lessons.explore_promises(PARAMS), size=50).value
    dominance, private = rows.groupby("promise", sort=False)["loss"].first()
    assert private == pytest.approx(dominance, rel=0.03) and EXERCISES["crossing_point"]().accepts(50)
