"""Questions on private releases from a study, in the order of lessons 1 to 3."""

from pmxnoise import trials
from pmxnoise.display import off_by, percent
from pmxnoise.lessons.questions import Question, exercise
from pmxnoise.privacy.neighbours import best_accuracy
from pmxnoise.trials.kinetics.curves import half_life

_PRIORS = trials.Priors(pk=trials.Prior((1 / 4, 4), source="past predictions"))


@exercise
def smaller_volume() -> Question:
    return Question(
        "Suppose that the clearance is 6 L/h, as we guessed, but the volume is only 35 L. What is the half-life?",
        half_life({"cl": 6, "v": 35}),
        hint="The half-life is 0.693 × volume / clearance.",
        explanation="Half the volume gives half the half-life, and a higher peak. The exposure stays the same.",
        tolerance=0.2,
        unit="h",
    )


@exercise
def more_synthetic_subjects() -> Question:
    return Question(
        "You draw 1,000 synthetic subjects instead of 12. Do you now know the real clearance better?",
        "No",
        hint="What does generation read: the study, or the release?",
        explanation="They all come from one noisy release. They describe it more exactly, and the study no better.",
        choices=["Yes, about 9 times better", "Yes, a little", "No"],
    )


@exercise
def what_is_real() -> Question:
    return Question(
        "Which of these did the release learn from the study?",
        "The typical volume",
        hint="Look at what the release lists. Everything else was declared beforehand.",
        explanation="The absorption rate is the public model's, and the sampling times are the design's. If they are "
        "wrong, no epsilon mends them.",
        choices=["The absorption rate", "The typical volume", "The sampling times"],
    )


@exercise
def model_from_the_study() -> Question:
    return Question(
        "A colleague works out clearance and volume from this study, without noise, and declares them as the public "
        "model. What follows?",
        "The guarantee is void",
        hint="The public model is part of the release. How much noise does it get?",
        explanation="The guarantee covers the corrections alone, and no software can tell where a model came from. "
        "That is why each input names its source.",
        choices=["A better release, at no cost", "The software refuses", "The guarantee is void"],
    )


@exercise
def subjects_for_a_tenth() -> Question:
    return Question(
        "How many subjects does ε = 0.1 need to be as accurate as ε = 1 is with 12?",
        12 * 1 / 0.1,
        hint="Note the error at ε = 1 with 12 subjects. Then lower ε, and add subjects until it is about the same.",
        explanation="Accuracy follows ε times the number of subjects, so a large study can afford a strong promise.",
        tolerance=15,
    )


@exercise
def epsilon_for_500() -> Question:
    epsilon = 12 * 1 / 500
    return Question(
        "A study has 500 subjects. Which ε makes it as accurate as 12 subjects are at ε = 1?",
        epsilon,
        hint="Keep ε times the number of subjects the same. You can type a number beside a slider.",
        explanation=f"An attacker is then right at most {percent(float(best_accuracy(epsilon)))} of the time, hardly "
        "more than a coin.",
        tolerance=0.003,
    )


@exercise
def narrow_prior() -> Question:
    return Question(
        "Set the prior's width to 4, and the true factor to 0.25. Which ε brings the releases to the truth?",
        "None",
        hint="Between which two factors does the prior now lie?",
        explanation="A release never leaves its prior. A narrow prior needs less noise, but it is a bet.",
        choices=["ε = 2", "ε = 10", "None"],
    )


@exercise
def when_to_decide() -> Question:
    error = trials.preflight(_PRIORS, 1, 12).fold_errors["pk"]
    return Question(
        "You run 20 preflights to choose ε, and then make one release at ε = 1. What have you spent?",
        "ε = 1",
        hint="Which of those steps read the study?",
        explanation=f"A preflight reads no data, so it is free. That 12 subjects will be off by about {off_by(error)} "
        "is known before the first one is recruited.",
        choices=["ε = 1", "ε = 20", "ε = 21"],
    )


@exercise
def attacker_bound() -> Question:
    return Question(
        "You publish three releases from one study, each at ε = 0.5. In the long run, what share of right "
        "guesses about Alex does the guarantee allow anyone at most?",
        100 * float(best_accuracy(3 * 0.5)),
        hint="Set the game to three fits at 0.5, and read its bound.",
        explanation=f"The total ε is 1.5. One release alone allows {percent(float(best_accuracy(0.5)))}.",
        tolerance=1,
        unit="%",
    )


@exercise
def learning_about_everyone() -> Question:
    return Question(
        "A release shows that smokers clear the drug fast. Alex smokes, so the insurer concludes that Alex does too. "
        "Is the promise broken?",
        "No",
        hint="What would the insurer have concluded if Alex had stayed out?",
        explanation="They would have concluded the same. The promise is about what taking part changes, and not about "
        "what can be learnt of people in general.",
        choices=["Yes", "Only if Alex took part", "No"],
    )


@exercise
def best_of_five() -> Question:
    return Question(
        "You fit five times at ε = 1, and publish only the fit that you like best. What must you count as spent?",
        "ε = 5",
        hint="On how many of the fits does your choice depend?",
        explanation="Your choice depended on all five, so the published one carries information from each.",
        choices=["ε = 0.2", "ε = 1", "ε = 5"],
    )
