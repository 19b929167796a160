"""Questions on noise for tables of sums, in the order of lessons 4 to 7."""

import math
from dataclasses import replace

from pmxnoise import tables
from pmxnoise.display import percent
from pmxnoise.lessons.questions import Question, exercise

_PARAMS = tables.Params(tau_dominance=0.5).commit_diff().commit_dominance(sigma_nu=0.4, n=4)
_LEAST_LOSS = float(tables.loss_expectation(0.01, *_PARAMS.noise))


@exercise
def dominated_loss() -> Question:
    return Question(
        "With sigma_nu = 0.4 and n = 4, what is the mean loss of a cell whose largest airline holds 80% of it?",
        100 * float(tables.loss_expectation(0.8, *_PARAMS.noise)),
        hint="Read the loss curve at a dominance of 0.8. Hovering over it gives the value.",
        explanation=f"It gets 0.8 to the power 4, or {0.8**4:.0%}, of the large noise. Noise goes where risk is.",
        tolerance=2,
        unit="%",
    )


@exercise
def weakest_cell() -> Question:
    worst = _PARAMS.worst_cases()[0]
    alone = float(tables.risk_dominance(1, *_PARAMS.noise, _PARAMS.beta_dominance))
    return Question(
        "With the same noise, an outsider takes the total for the largest airline's figure. Where do they hit most?",
        "Where it holds most of the cell",
        hint="The guess needs a total near the airline's figure, and also little noise.",
        explanation=f"A lone airline gets the most noise, and is hit {percent(alone)} of the time. At a share of "
        f"{percent(worst['rho'])} the total is still close, the noise has faded, and the risk is "
        f"{percent(worst['risk'])}.",
        choices=["Where it holds half of the cell", "Where it holds most of the cell", "Where it is alone in the cell"],
    )


@exercise
def second_firm() -> Question:
    before, after = (replace(_PARAMS, sigma_nu=0.5, n=n).worst_cases()[1] for n in (6, 4))
    return Question(
        "With sigma_nu = 0.5 and n = 6, scenario II is over its ceiling. Which change mends it?",
        "Lower n to 4",
        hint="Try each on the sliders of step 2. The cell at risk is one that two airlines share equally.",
        explanation=f"At a dominance of one half, n = 6 leaves only 1/64 of the large noise. With n = 4 the risk falls "
        f"from {percent(before['risk'])} to {percent(after['risk'])}.",
        choices=["Raise n to 8", "Lower n to 4", "Lower sigma_eps to 0.02"],
    )


@exercise
def rows_as_units() -> Question:
    return Question(
        "One airline flies a route alone, and has a row for each month. What if each row counted as a unit?",
        "The cell gets too little noise",
        hint="What would be the largest unit's share of the year?",
        explanation="The airline would look like twelve small firms. Its cell would seem undominated, and the total "
        "would give its figure away.",
        choices=["The cell gets too much noise", "The cell gets too little noise", "Nothing changes"],
    )


@exercise
def margins_add_up() -> Question:
    return Question(
        "The airports' totals stand in both tables, and are the sums of their cells. Are they the true totals?",
        "No, they carry their cells' noise",
        hint="A margin is a sum of which numbers?",
        explanation="Every figure is a sum of the same noisy contributions. That is why they all agree, and why none "
        "of them is exact.",
        choices=["Yes, or they would not add up", "No, they carry their cells' noise"],
    )


@exercise
def asking_again() -> Question:
    return Question(
        "A competitor asks for this table 100 times, and averages the answers. What happens to the noise?",
        "It stays as it is",
        hint="Run the code with perturb again, and watch a figure.",
        explanation="The secret fixes the noise, so all 100 answers are the same. Under 100 different secrets, nine "
        "tenths of it would average away.",
        choices=["It falls to a hundredth", "It falls to a tenth", "It stays as it is"],
    )


@exercise
def safe_to_share() -> Question:
    return Question(
        "You send this notebook to a colleague outside the office. Apart from the first rows of the data and the "
        "secret, what must you remove?",
        "The chart of how far cells moved",
        hint="From a published figure and how far it moved, what can you work out?",
        explanation="It undoes the noise, and so it is marked in red. The report gives only expected losses, over "
        "many cells.",
        choices=[
            "The chart of how far cells moved",
            "The table with noise, and its margins",
            "The report for the review board",
        ],
    )


@exercise
def why_the_promise_broke() -> Question:
    return Question(
        "The office had computed its risk correctly. Why did both attacks beat the ceiling?",
        "The risk was for one figure seen alone",
        hint="How many published figures did each of your guesses use?",
        explanation="An attacker reads all that is published, so a promise has to hold against all of it together.",
        choices=[
            "The risk was for one figure seen alone",
            "The dominated cell had less noise than planned",
            "The attacker had found the office's secret",
        ],
    )


@exercise
def why_margins_fail() -> Question:
    return Question(
        "Under noise per unit, why does a margin minus the other cells no longer help?",
        "It gives back the published cell",
        hint="Try it on a row of the table in the game.",
        explanation="Every figure is a sum of the same noisy contributions, so a margin holds no second estimate.",
        choices=[
            "It gives back the published cell",
            "The margins get more noise than the cells",
            "The margins are rounded",
        ],
    )


@exercise
def why_noise_lasts() -> Question:
    return Question(
        "The part of a firm's noise that is new each month defeats the known month. Why not make all of it new?",
        "Many months would average it away",
        hint="What would the sum of twelve published months say about the year?",
        explanation="New noise stops ratios, and lasting noise stops averages. A firm needs both.",
        choices=["The margins would not add up", "Many months would average it away", "The loss would double"],
    )


@exercise
def crossing_point() -> Question:
    return Question(
        "At ε = 1, a cell that nobody dominates is how many times the cap when both promises lose the same?",
        1 / _LEAST_LOSS,
        hint="Raise the cell's size until the two losses in the sentence are equal.",
        explanation="Differential privacy is off by the cap over ε on average, whatever the cell's size. Dominance "
        f"noise never loses less than {percent(_LEAST_LOSS)}. From this size on, the stronger promise costs no more.",
        tolerance=6,
    )


@exercise
def risk_under_privacy() -> Question:
    return Question(
        "At ε = 1, a guess at an airline's figure hits 10% of the time if its data is left out. How often at most can "
        "that guess hit when its data is in?",
        10 * math.exp(1),
        hint="Taking part raises the chance of any result by a factor of exp(ε) at most.",
        explanation="Differential privacy limits that ratio, and sets no ceiling of its own. A guess that would hit "
        "anyway still hits.",
        tolerance=1,
        unit="%",
    )


@exercise
def lower_the_cap() -> Question:
    return Question(
        "A lower cap needs less noise. What does it cost?",
        "Totals are too low",
        hint="What happens to an airline that flew more than the cap?",
        explanation="Large units are cut down to the cap, so the error of noise is traded for a bias. Epsilon stays.",
        choices=["Nothing", "Totals are too low", "Epsilon grows"],
    )


@exercise
def which_promise() -> Question:
    return Question(
        "A health authority will publish counts of patients by town. That someone is a patient at all is the secret. "
        "Which promise fits?",
        "Differential privacy",
        hint="How much can one patient add to a count, and does anyone dominate it?",
        explanation="Each patient adds at most 1, so the cap is small and costs no bias. Dominance noise hides the "
        "size of a contribution, and not that it is there.",
        choices=["Differential privacy", "Dominance noise"],
    )
