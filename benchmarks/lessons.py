"""What a move in a lesson costs the kernel, against rebuilding its picture. `benchmarks.repaint` times the browser."""

from statistics import median
from time import process_time

import vl_convert

from pmxnoise import lessons

TARGET = 0.5
# Each lesson, and the sliders to move. No value is visited twice, so no cache answers for a whole move.
MOVES = {
    lessons.tradeoff: ["epsilon", "n_subjects", "kinetics"],
    lessons.table_tradeoff: ["sigma_nu", "n", "ceiling"],
    lessons.neighbours_game: ["epsilon", "fits"],
    lessons.largest_firm_game: ["rho", "sigma_nu"],
}
ROUNDS = {
    lessons.neighbours_game: "took part",
    lessons.largest_firm_game: 80,
    lessons.margins_game: 80,
    lessons.known_month_game: 80,
}


def seconds(work, *arguments):
    start = process_time()
    work(*arguments)
    return process_time() - start


def drawn(explorer):
    return [vl_convert.vegalite_to_svg(figure.chart.to_dict()) for figure in explorer.scene.figures]


def report(name, explorer, act, steps):
    """A rebuild works the same answer out, and then draws it from nothing."""
    drawn(explorer)
    times = [(seconds(act, explorer, step), seconds(drawn, explorer)) for step in steps]
    ours, plain = median(move for move, _ in times), median(move + drawing for move, drawing in times)
    print(f"{name}: {1e3 * ours:.0f} ms against {1e3 * plain:.0f} ms, {ours / plain:.2f} (target: at most {TARGET})")


def mover(name):
    return lambda explorer, value: setattr(explorer.controls[name], "value", value)


def next_round(game, guess):
    game.controls["guess"].value = guess
    game.controls["reveal"].press()
    game.controls["next"].press()


def main():
    for start, names in MOVES.items():
        for name in names:
            explorer = start()
            control = explorer.controls[name]
            values = [value for _, value in control.options if value != control.value]
            report(f"{start.__name__}, {name}", explorer, mover(name), values[:: max(len(values) // 5, 1)])
    for start, guess in ROUNDS.items():
        report(f"{start.__name__}, a whole round", start(), next_round, [guess] * 5)


if __name__ == "__main__":
    main()
