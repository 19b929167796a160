"""Questions on private releases from a study."""

from pmxnoise import trials
from pmxnoise.display import off_by, percent
from pmxnoise.lessons.questions import Question, exercise
from pmxnoise.privacy.neighbours import best_accuracy
from pmxnoise.trials.kinetics.curves import half_life

_PRIORS = trials.Priors(pk=trials.Prior((1 / 4, 4), source="scaling literature"))


@exercise
def half_life_of_the_guess() -> Question:
    return Question(
        "A drug has a clearance of 6 L/h and a volume of 35 L. What is its half-life?",
        half_life({"cl": 6, "v": 35}),
        hint="Each hour clears 6 of the 35 litres, and halving takes ln 2 = 0.693 divided by that share.",
        explanation="It is 0.693 × volume / clearance, so a wrong volume spoils it as much as a wrong clearance.",
        tolerance=0.2,
        unit="h",
    )


@exercise
def more_synthetic_subjects() -> Question:
    return Question(
        "You draw 1,000 synthetic subjects instead of 12. Do you now know the real clearance better?",
        "No",
        hint="What does generation read: the study, or the release?",
        explanation="All come from one noisy release. They describe it more exactly, and the study no better.",
        choices=["Yes, about 9 times better", "Yes, a little", "No"],
    )


@exercise
def subjects_for_a_tenth() -> Question:
    error = trials.preflight(_PRIORS, 1, 12).fold_errors["pk"]
    return Question(
        "How many subjects does ε = 0.1 need to be as accurate as ε = 1 is with 12?",
        12 * 1 / 0.1,
        hint="Note the error at ε = 1 with 12 subjects. Then lower ε, and add subjects until it is back.",
        explanation=f"Accuracy follows ε times the number of subjects. Both are typically off by {off_by(error)}.",
        tolerance=10,
    )


@exercise
def attacker_bound() -> Question:
    return Question(
        "You publish three releases from one study, each at ε = 0.5. In the long run, how often at most can an "
        "attacker tell whether you took part?",
        100 * float(best_accuracy(3 * 0.5)),
        hint="Epsilons add up, and a total of ε allows exp(ε) / (1 + exp(ε)).",
        explanation=f"The total ε is 1.5. One release alone allows {percent(float(best_accuracy(0.5)))}.",
        tolerance=1,
        unit="%",
    )


@exercise
def best_of_five() -> Question:
    return Question(
        "You fit five times at ε = 1, and publish only the fit that you like best. What have you spent?",
        "ε = 5",
        hint="On how many of the fits does your choice depend?",
        explanation="Your choice depended on all five, so the published one carries information from each.",
        choices=["ε = 1", "ε = 5", "ε = 0.2"],
    )
