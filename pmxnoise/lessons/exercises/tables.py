"""Questions on noise for tables of sums."""

from pmxnoise import tables
from pmxnoise.display import percent
from pmxnoise.lessons.questions import Question, exercise

_PARAMS = tables.Params().commit_diff().commit_dominance(sigma_nu=0.4, n=4)


@exercise
def lone_firm_loss() -> Question:
    crowded = float(tables.loss_expectation(0.1, *_PARAMS.noise))
    return Question(
        "With sigma_nu = 0.4 and n = 4, how far off is a cell with a single firm, on average?",
        100 * float(tables.loss_expectation(1, *_PARAMS.noise)),
        hint="Read the loss curve where the dominance is 1.",
        explanation=f"That is the price of hiding the firm. A cell that nobody dominates loses {percent(crowded)}.",
        tolerance=2,
        unit="%",
    )


@exercise
def weakest_cell() -> Question:
    worst = _PARAMS.worst_cases()[0]
    alone = float(tables.risk_dominance(1, *_PARAMS.noise, _PARAMS.beta_dominance))
    return Question(
        "An outsider takes the published total for the largest firm's figure. Where do they succeed most often?",
        "Where it holds most of the cell",
        hint="The guess needs a total near the firm's figure, and also little noise.",
        explanation=f"A lone firm gets the most noise, and is hit {percent(alone)} of the time. At a share of "
        f"{worst['rho']:.0%} the total is still close, the noise has faded, and the risk is {percent(worst['risk'])}.",
        choices=["Where it holds half of the cell", "Where it holds most of the cell", "Where it is alone in the cell"],
    )


@exercise
def why_margins_fail() -> Question:
    return Question(
        "Under noise per unit, why does a margin minus the other cells no longer help an attacker?",
        "It gives back the published cell",
        hint="Try it on a row of the table in the game.",
        explanation="Every figure is a sum of the same noisy contributions, so a margin holds no second estimate.",
        choices=["It gives back the published cell", "The margins are withheld", "The margins have more noise"],
    )
