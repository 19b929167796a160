import math

import pytest

from pmxnoise import InputError, lessons
from pmxnoise.lessons import exercises  # noqa: F401
from pmxnoise.lessons.questions import EXERCISES

WORDS = {"hint": "Think of owls.", "explanation": "Because of badgers."}


def everything_sent(asked):
    return f"{asked!r} {asked._repr_html_()} {asked.get_state()['_shown']} {asked.value}"


def give(asked, answer):
    asked.controls["answer"].value = answer
    asked.controls["check"].press()
    return asked.value


def test_the_hint_and_then_the_answer_have_to_be_earned():
    asked = lessons.question("How many?", 8317, tolerance=2, **WORDS)
    asked.controls["check"].press()
    asked.controls["explain"].press()
    assert asked.value == (False, 0) and "How many?" in repr(asked)
    assert not any(word in everything_sent(asked) for word in ("8317", "8,317", "owls", "badgers"))
    assert give(asked, 5) == give(asked, 5) == (False, 1)
    asked.controls["explain"].press()
    assert "owls" in repr(asked) and not any(word in everything_sent(asked) for word in ("317", "badgers"))
    give(asked, 6)
    assert "badgers" not in everything_sent(asked)
    asked.controls["explain"].press()
    assert "8,317" in repr(asked) or "8317" in repr(asked)
    assert "badgers" in repr(asked) and give(asked, 8317) == (False, 2)


def test_typing_the_right_answer_tells_nothing_until_it_is_checked():
    asked = lessons.question("Which?", "b", choices=["a", "b"], **WORDS)
    asked.controls["answer"].value = "b"
    assert "badgers" not in everything_sent(asked) and not asked.value.solved
    assert give(asked, "a") == (False, 1) and give(asked, "b") == (True, 2) and "badgers" in repr(asked)


@pytest.mark.parametrize(
    ("answer", "options", "right", "wrong"),
    [
        (120, {}, [120], [119, 120.5]),
        (0.731, {}, [0.73, 0.737], [0.72]),
        (0, {}, [0], [0.001]),
        (-4.1, {"tolerance": 0.2}, [-3.9, -4.3], [4.1, -4.31]),
        (0.1 + 0.2, {"tolerance": 0}, [0.3], [0.3001]),
        (73.1, {"tolerance": 1, "unit": "%"}, [73], [0.73, 75]),
    ],
)
def test_a_number_is_right_within_its_tolerance(answer, options, right, wrong):
    for given in right + wrong:
        assert give(lessons.question("?", answer, **options, **WORDS), given).solved == (given in right)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"text": "atacker_bound"}, "Did you mean 'attacker_bound'"),
        ({"text": "Why?", **WORDS}, "needs an answer"),
        ({"text": "Why?", "answer": 1}, "hint"),
        ({"text": "Why?", "answer": "a", **WORDS}, "needs choices"),
        ({"text": "Why?", "answer": "c", "choices": ["a", "b"], **WORDS}, "answer must be one of"),
        ({"text": "Why?", "answer": "a", "choices": ["a", "a"], **WORDS}, "different"),
        ({"text": "Why?", "answer": math.nan, **WORDS}, "answer"),
        ({"text": "Why?", "answer": 1, "tolerance": -1, **WORDS}, "tolerance"),
    ],
)
def test_a_faulty_question_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        lessons.question(**arguments)


@pytest.mark.parametrize(("unit", "typed"), [("%", "73%"), ("%", "73"), ("h", "73 h"), ("", "73,0")])
def test_a_number_may_be_typed_with_its_unit(unit, typed):
    asked = lessons.question("?", 73, unit=unit, **WORDS)
    asked._handle_custom_msg({"control": "answer", "turn": "1", "typed": typed}, [])
    asked.controls["check"].press()
    assert asked.value.solved


def test_a_teachers_text_stays_text():
    asked = lessons.question("<img src=x>", "<b>", choices=["<b>", "<i>"], hint="<u>", explanation="<s>")
    give(asked, "<i>")
    assert not any(tag in asked._repr_html_() for tag in ("<img", "<u>", "“<i>"))


@pytest.mark.parametrize("name", EXERCISES)
def test_each_of_the_courses_questions_hides_and_accepts_its_answer(name):
    question, asked = EXERCISES[name](), lessons.question(name)
    assert question.explanation not in repr(asked) and question.hint not in repr(asked)
    assert question.choices or question.solution not in repr(asked) + question.hint
    shown = (
        question.answer if question.choices else float(question.solution.removesuffix(question.unit).replace(",", ""))
    )
    assert give(asked, shown).solved and question.explanation in repr(asked)
