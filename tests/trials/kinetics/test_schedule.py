"""The schedule against a plain loop over every event of one subject at a time."""

from collections import Counter

import numpy as np
import pytest

from pmxnoise.trials.kinetics.doses import Doses, Samples
from pmxnoise.trials.kinetics.schedule import accumulate, build_schedule

HISTORY = 40


def random_study(rng):
    """Times are whole numbers, so that samples, doses and the ends of infusions often coincide."""
    segment = np.sort(rng.integers(0, 4, 30))
    time = np.concatenate([np.sort(rng.integers(0, 40, n)) for n in np.bincount(segment)]).astype(float)
    samples, n = Samples(segment // 2, segment, time), 8
    where, when = np.sort(rng.integers(0, 4, n)), rng.integers(0, 30, n).astype(float)
    # A dose's row comes before or after the samples at its own time.
    next_sample = samples.first_from(where, when + rng.choice([0, 0.5], n))
    repeats, steady = rng.choice([0.0, 1, 5], n), rng.random(n) < 0.3
    interval = rng.integers(1, 8, n) * 1.0 * (steady | (repeats > 0))
    rate, lag, depot = rng.choice([0.0, 2, 12], n), rng.choice([0.0, 0, 3], n), rng.random(n) < 0.5
    amount, rate_given = np.full(n, 24.0), np.ones(n, bool)
    doses = Doses(where // 2, where, next_sample, when, amount, rate, rate_given, interval, repeats, steady, depot, lag)
    return samples, doses


def events_before(sample, samples, doses):
    """Every event that has happened by a sample, as (time, bolus, step, depot)."""
    now = samples.time[sample]
    for dose in map(doses.take, range(len(doses.time))):
        if dose.segment != samples.segment[sample] or sample < dose.next_sample:
            continue
        changes = [(0, 0, dose.rate), (dose.amount / dose.rate, 0, -dose.rate)] if dose.rate else [(0, dose.amount, 0)]
        for number in range(-HISTORY * int(dose.steady), int(dose.repeats) + 1):
            for delay, bolus, step in changes:
                time = dose.time + dose.lag + delay + number * dose.interval
                written = number == 0 and not (dose.steady and dose.lag + delay)
                if time < now or (time == now and written):
                    yield time, bolus, step, dose.depot


@pytest.mark.parametrize("seed", range(40))
def test_every_event_reaches_the_right_sample_once(seed):
    samples, doses = random_study(np.random.default_rng(seed))
    schedule = build_schedule(samples, doses)
    so_far = Counter()
    for sample, now in enumerate(samples.time):
        if not schedule.carried[sample]:
            so_far.clear()
        for burst in map(schedule.bursts.take, np.flatnonzero(schedule.bursts.sample == sample)):
            for back in range(int(min(burst.count, 200))):
                so_far[now - burst.age - back * burst.interval, burst.bolus, burst.step, burst.depot] += 1
        expected = list(events_before(sample, samples, doses))
        # Steady state reaches back for ever, so only the recent events are compared.
        assert Counter({e: n for e, n in so_far.items() if e[0] > 8}) == Counter(e for e in expected if e[0] > 8)
        if not doses.steady[doses.segment == samples.segment[sample]].any():
            assert so_far == Counter(expected)
        assert schedule.infusing[sample] == sum(step for _, _, step, _ in expected)
        starts = [time for time, _, step, _ in expected if step >= 0]
        assert schedule.since_dose[sample] == now - max(starts, default=-np.inf)


def test_accumulate_is_the_recurrence():
    rng = np.random.default_rng(0)
    inflow, kept = rng.random(37), rng.random(37) * (rng.random(37) > 0.1)
    expected, level = [], 0
    for added, share in zip(inflow, kept, strict=True):
        level = share * level + added
        expected.append(level)
    np.testing.assert_allclose(accumulate(inflow, kept), expected)
