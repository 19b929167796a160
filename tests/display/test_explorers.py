import gc
import json
import weakref

import ipywidgets
import pytest
from display_support import EXPLORERS, move, small_figure
from support import PARAMS, PRIORS, design, model, private

from pmxnoise import InputError, datasets, trials
from pmxnoise.display.controls import Button, Entry
from pmxnoise.display.explorer import Explorer, Scene, button, choice, entry, menu, slider
from pmxnoise.privacy.tally import TALLY


def sent(explorer):
    return json.loads(explorer.get_state()["_shown"])


def act(explorer, name, **request):
    """Do what the browser's script does."""
    explorer._handle_custom_msg({"control": name, "turn": "1", **request}, [])
    return explorer.value


def echo(**controls):
    return Explorer("Which?", lambda **setting: Scene(setting, str(setting), small_figure()), controls)


def deaf_controls(explorer):
    """The controls that offer a choice, and whose ends and middle all give the same answer."""
    deaf = []
    for name, control in explorer.controls.items():
        start, options, answers = control.value, control.options, set()
        if len(options) < 2 or name in explorer.scene.disabled:
            continue
        for _, value in (options[0], options[-1], options[len(options) // 2]):
            control.value = value
            assert explorer.problem is None, (name, value)
            answers.add(json.dumps([sent(explorer)["card"], sent(explorer)["charts"]]))
        control.value = start
        deaf += [name] * (len(answers) == 1)
    return deaf


@pytest.mark.parametrize("name", EXPLORERS)
def test_every_control_changes_the_answer_and_spends_nothing(name):
    explorer = EXPLORERS[name]()
    fits = list(TALLY.fits)
    # This grid has one sigma_eps, and one beta in each scenario, so "all" is the same choice.
    assert deaf_controls(explorer) == (["beta", "sigma_eps"] if name == "grid explorer" else [])
    assert explorer.value is not None and fits == TALLY.fits


def test_a_control_with_two_options_that_the_scene_ignores_is_noticed():
    controls = {"heard": menu("Heard", {"a": 1, "b": 2}), "ignored": menu("Ignored", {"no": False, "yes": True})}
    assert deaf_controls(Explorer("?", lambda heard, ignored: Scene(1, str(heard)), controls)) == ["ignored"]


@pytest.mark.parametrize("name", EXPLORERS)
def test_any_typed_number_gets_its_answer_or_a_reason(name):
    explorer = EXPLORERS[name]()
    for key, control in explorer.controls.items():
        start = control.value
        for typed in ("0", "-1", "0.37", "1e-300", "1e12", "1e300", "inf", "nan") if isinstance(control, Entry) else ():
            assert (act(explorer, key, typed=typed) is None) == (explorer.problem is not None), (key, typed)
            assert explorer.problem is None or not sent(explorer)["charts"]
        if not isinstance(control, Button):
            control.value = start


@pytest.mark.parametrize(
    ("typed", "value"),
    [("0.123456", 0.123456), (" 0,25 ", 0.25), ("7", 7), ("1/4", 0.25), ("5%", 0.05), ("−2", -2), ("0,125", 0.125)],
)
def test_a_typed_number_is_taken_as_it_is(typed, value):
    explorer = echo(x=slider("X", [0.1, 0.2], 0.1))
    assert act(explorer, "x", typed=typed) == {"x": value} and f"X: {value}\n" in repr(explorer)


@pytest.mark.parametrize("typed", ["abc", "1,000", "1/0", "2.5", "11", "nan"])
def test_a_refused_number_leaves_no_answer_until_it_is_mended(typed):
    explorer = echo(count=slider("Count", range(1, 5), 2, at_most=10))
    assert act(explorer, "count", typed=typed) is None and explorer.problem.startswith("Count must")
    assert "'count'" not in repr(explorer) and "<img" not in explorer._repr_html_()
    assert act(explorer, "count", pick="3") == {"count": 3} and explorer.problem is None


def test_a_fault_in_a_scene_clears_the_answer_and_is_raised():
    explorer = Explorer("?", lambda x: Scene(1 / x, "An answer."), {"x": slider("X", [0, 1], 1)})
    with pytest.raises(ZeroDivisionError):
        move(explorer, x=0)
    assert explorer.value is None and "An answer" not in sent(explorer)["card"]
    assert move(explorer, x=4) == 0.25


def test_a_menu_follows_earlier_controls_and_keeps_its_choice_while_it_can():
    explorer = echo(
        top=slider("Top", range(9), 3), pick=menu("Pick", lambda top: {f"#{n}": n for n in range(top)}, value=1)
    )
    assert [move(explorer, top=top)["pick"] for top in (3, 5, 1, 0, 4)] == [1, 1, 0, None, 0]
    assert act(explorer, "pick", pick="#7")["pick"] == 0
    with pytest.raises(InputError, match="does not offer 7"):
        move(explorer, pick=7)


def test_a_game_keeps_its_state_between_presses():
    guesses = []

    def submit(guess):
        guesses.append(guess)
        controls["guess"].value = None

    def scene(guess, sure):
        return Scene(list(guesses), f"Guesses: {guesses}", disabled=["submit"] * (len(guesses) == 2))

    controls = {"guess": entry("Guess"), "sure": choice("Sure?", {"yes": True}), "submit": button("Submit", submit)}
    explorer = Explorer("How much?", scene, controls, prompt="Think first.")
    assert "Think first.\nSure?: ○\xa0yes" in repr(explorer) and "Think first." in sent(explorer)["heading"]
    act(explorer, "guess", typed="12")
    assert act(explorer, "submit") == [12] and controls["guess"].value is None and controls["sure"].value is None
    move(explorer, guess=5)
    controls["submit"].press()
    assert act(explorer, "submit") == [12, 5] and "Guesses: [12, 5]" in repr(explorer)


def test_closing_frees_the_widgets_and_the_scene():
    echo().close()
    before = len(ipywidgets.widgets.widget._instances)
    explorer = PARAMS.explore()
    control, alive = explorer.controls["n"], weakref.ref(explorer)
    explorer.close()
    del explorer
    gc.collect()
    control.value = 5
    assert alive() is None and len(ipywidgets.widgets.widget._instances) == before


def test_a_closed_explorer_names_the_setting_of_its_last_answer():
    explorer = PARAMS.explore()
    explorer.close()
    explorer.controls["sigma_nu"].value = 0.1
    assert "sigma_nu: 0.4 ·" in repr(explorer) and explorer.value.sigma_nu == 0.4


def test_the_grid_explorer_offers_each_scenarios_own_betas():
    explorer = EXPLORERS["grid explorer"]()
    for scenario, betas in (("I", [0.2]), ("IIa", [0.1]), ("all", [0.1, 0.2])):
        move(explorer, scenario=scenario)
        assert [value for _, value in explorer.controls["beta"].options] == ["all", *betas]
        assert sorted(set(move(explorer, beta=betas[0]).data["beta"])) == betas[:1]


def test_values_are_ready_for_the_next_cell():
    assert PARAMS.explore().value == PARAMS
    assert move(PARAMS.explore(), sigma_nu=0.1, n=12).overshoots == ["dominance", "prule"]
    assert move(PRIORS.explore(), epsilon=0.1) == trials.preflight(PRIORS, 0.1, 12)
    assert move(model().explore(design()), factor=2).typical["cl"] == 12
    release = private(datasets.theophylline())
    assert move(release.explore(), seed=7, n_subjects=30).data.equals(release.generate(30, seed=7).data)
