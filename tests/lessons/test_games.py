import configparser
import json
import re
from pathlib import Path

import numpy as np
import pytest
from display_support import move
from scipy.stats import binom
from support import PARAMS

from pmxnoise import InputError, lessons, tables
from pmxnoise.display import percent
from pmxnoise.lessons import attacker
from pmxnoise.lessons.games import frame

# Each game, a guess, and another setting.
GAMES = {
    "neighbours": (lessons.neighbours_game, "took part", {"epsilon": 10}),
    "largest firm": (lessons.largest_firm_game, 80, {"insider": True}),
    "margins": (lessons.margins_game, 80, {"noise": "per unit"}),
    "known month": (lessons.known_month_game, 80, {"noise": "per unit"}),
}
every_game = pytest.mark.parametrize(("start", "guess", "elsewhere"), GAMES.values(), ids=GAMES)


@pytest.fixture
def seeded(monkeypatch):
    monkeypatch.setattr(frame, "default_rng", lambda: np.random.default_rng(5))


def play(game, guess):
    move(game, guess=guess)
    game.controls["reveal"].press()
    verdict = game.scene.notices[0].text
    game.controls["next"].press()
    return verdict


def shown(game):
    return json.dumps([json.loads(game.get_state()["_shown"])[part] for part in ("card", "charts")])


def as_nbval_sees(output):
    masks = configparser.ConfigParser(interpolation=None)
    masks.read(Path(__file__).parents[1] / "nbval_masks.cfg", encoding="utf-8")
    for name in masks.sections():
        output = re.sub(masks[name]["regex"], masks[name]["replace"], output)
    return output


def noisy_numbers(game):
    return [float(number) for number in re.findall(r"‹(-?[\d.]+)›", repr(game))]


@every_game
def test_each_round_and_each_start_has_a_new_secret_under_the_same_stored_text(start, guess, elsewhere):
    games, seen = [start(), start()], set()
    assert len({as_nbval_sees(repr(game) + game._repr_html_()) for game in games}) == 1
    for game in games * 2:
        seen.add(game.scene.figures[0].rows())
        play(game, guess)
    assert len(seen) == 4


@every_game
def test_nothing_that_is_shown_depends_on_the_secret_before_the_reveal(start, guess, elsewhere, seeded, monkeypatch):
    honest = start()
    move(honest, guess=guess)
    monkeypatch.setattr(frame.Round, "__getattribute__", _without_secrets)
    blind = start()
    assert move(blind, guess=guess) == honest.value and shown(blind) == shown(honest)
    move(blind, **elsewhere)
    assert blind.problem is None and blind.controls["guess"].value is None


def _without_secrets(self, name):
    return None if name in ("secret", "attackers_guess") else object.__getattribute__(self, name)


@every_game
def test_a_reveal_needs_a_guess_and_cannot_be_taken_back(start, guess, elsewhere):
    game = start()
    first = game.scene.sentence
    for name in ("reveal", "next"):
        game.controls[name].press()
    assert (game.value.rounds, game.scene.sentence) == (0, first)
    move(game, guess=guess)
    game.controls["reveal"].press()
    revealed, here = shown(game), {name: game.controls[name].value for name in elsewhere}
    move(game, guess=1 if guess == 80 else "stayed out")
    game.controls["reveal"].press()
    assert shown(game) == revealed and game.controls["guess"].value == guess and game.value.rounds == 1
    assert move(game, **elsewhere).rounds == 0 and game.scene.sentence != first
    assert move(game, **here).rounds == 1 and shown(game) == revealed


def test_the_sentence_stays_true_for_a_lucky_student(seeded):
    rehearsed, lucky = lessons.neighbours_game(0.1), lessons.neighbours_game(0.1)
    answers = ["took part" if "Right" in play(rehearsed, "took part") else "stayed out" for _ in range(10)]
    assert rehearsed.value.wins == answers.count("took part") not in (0, 10)
    for answer in [*answers[:9], "took part" if answers[9] == "stayed out" else "stayed out"]:
        play(lucky, answer)
    standing = lucky.scene.notices[1].text
    assert "won 9 of 10" in standing and "In the long run" in standing and "at most 52.5%" in standing
    assert f"by luck {percent(binom.sf(8, 10, lucky.value.bound))} of the time" in standing
    assert lucky.scene.figures[0].frames["score"].query("player == 'you'")["won"].tolist() == [1] * 9 + [0.9]


def test_the_best_attacker_matches_theory_and_never_passes_the_bound():
    game, rng = lessons.neighbours_game(), np.random.default_rng(1)
    assert attacker.true_counts().tolist() == [0, 1]
    for epsilon in (0.01, 0.1, 1, 4):
        score = move(game, epsilon=epsilon)
        assert score.accuracy == pytest.approx(1 - np.exp(-epsilon / 2) / 2, abs=0.002)
        assert 0.5 < score.accuracy < score.bound
    releases = 1 + rng.laplace(0, 2, (200_000, 5))
    closer = (np.abs(releases) - np.abs(releases - 1)).sum(axis=1)
    assert move(game, epsilon=0.5, fits=5).accuracy == pytest.approx(np.mean(closer > 0), abs=0.005)


def test_the_rounds_follow_the_stated_odds(seeded):
    game = lessons.neighbours_game(2)
    for _ in range(80):
        play(game, "took part" if noisy_numbers(game)[0] > 0.5 else "stayed out")
    assert game.value.wins / 80 == pytest.approx(game.value.accuracy, abs=0.1)
    assert f"won {game.value.wins} of 80, and the attacker {game.value.wins}." in repr(game)


def test_the_hit_rate_matches_the_closed_form_and_keeps_the_promise():
    game = lessons.largest_firm_game(PARAMS)
    for insider, rho in ((False, 0.4), (False, 1), (True, 0.5)):
        score = move(game, insider=insider, rho=rho)
        assert score.hit_rate == pytest.approx(score.closed_form, abs=0.02) and score.closed_form < score.bound
    assert move(game, insider=False, rho=1).closed_form == pytest.approx(tables.risk_dominance(1, *PARAMS.noise, 0.2))


@pytest.mark.parametrize("start", [lessons.margins_game, lessons.known_month_game])
def test_a_linked_attack_breaks_noise_per_cell_and_fails_against_noise_per_unit(start):
    game = start()
    assert game.value.hit_rate > 0.95 and "breaks the ceiling of 50%" in repr(game)
    assert 0.3 < move(game, noise="per unit").hit_rate < 0.5 and "stays under the ceiling of 50%" in repr(game)


def test_a_student_can_make_both_attacks_from_the_screen(seeded):
    margins, month = lessons.margins_game(), lessons.known_month_game()
    for _ in range(5):
        _, south, total = margins.scene.figures[0].frames["cells"]["_text"][:3].astype(float)
        play(margins, total - south)
        january, july, true_january = noisy_numbers(month)
        play(month, july * true_january / january)
    assert margins.value.wins >= 4 and month.value.wins == 5


def test_the_table_on_the_screen_adds_up_under_noise_per_unit():
    figures = lessons.margins_game("per unit").scene.figures[0].frames["cells"]["_text"].astype(float)
    table = figures.to_numpy().reshape(3, 3)
    assert table[:2].sum(axis=0) == pytest.approx(table[2], rel=1e-12)
    assert table[:, :2].sum(axis=1) == pytest.approx(table[:, 2], rel=1e-12)


@pytest.mark.parametrize("start", [lessons.largest_firm_game, lessons.margins_game, lessons.known_month_game])
def test_a_withheld_cell_can_be_played(start, seeded):
    game, texts = start(params=tables.Params(sigma_nu=50)), ""
    for _ in range(8):
        texts += game.scene.sentence + play(game, 80)
    assert game.value.rounds == 8 and "withheld" in texts and "nan" not in texts


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="noise must be one of 'per cell', 'per unit'"):
        lessons.margins_game("cell")
    with pytest.raises(InputError, match="params must be a Params"):
        lessons.largest_firm_game(0.4)
    with pytest.raises(InputError, match="epsilon"):
        lessons.neighbours_game(0)
