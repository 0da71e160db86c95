"""The intervals cover the truth in seeded simulations, and never claim too much."""

import random

import pytest

from reviewer.evaluate.intervals import calibration_error, mean

RUNS = 100


def coverage(estimate, truth):
    rng = random.Random(7)
    intervals = [estimate(rng) for _ in range(RUNS)]
    return sum(each.low <= truth <= each.high for each in intervals) / RUNS


@pytest.mark.parametrize(("rate", "pairs"), [(0.03, 42), (0.3, 15), (0.5, 4)])
def test_interval_covers_a_rate_when_a_pairs_answers_go_together(rate, pairs):
    """Pairs differ widely in their own rates. Resampling single answers would cover far less."""

    def estimate(rng):
        own = (rng.betavariate(rate, 1 - rate) for _ in range(pairs))
        return mean([rng.random() < each for _ in range(8)] for each in own)

    assert coverage(estimate, rate) >= 0.93


def test_interval_covers_a_difference():
    def estimate(rng):
        return mean(
            ([(rng.random() < 0.7) - (rng.random() < 0.5) for _ in range(4)] for _ in range(10)), -1
        )

    assert coverage(estimate, 0.2) >= 0.93


@pytest.mark.parametrize("overconfidence", [0, 0.25])
def test_interval_covers_the_calibration_error(overconfidence):
    rng = random.Random(7)
    for _ in range(10):
        found = calibration_error(
            [(p, rng.random() < p - overconfidence) for p in rng.choices([0.3, 0.9], k=2)]
            for _ in range(20)
        )
        assert found.low <= overconfidence <= found.high < 0.7


@pytest.mark.parametrize(
    ("hits", "pairs", "low", "high"), [(0, 10, 0, 0.308), (21, 42, 0.342, 0.658), (5, 5, 0.478, 1)]
)
def test_one_answer_for_each_pair_gives_the_clopper_pearson_interval(hits, pairs, low, high):
    found = mean([index < hits] for index in range(pairs))
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.025)


def test_repeating_a_pairs_answer_does_not_narrow_the_interval():
    once, often = (mean([[1] * times, [0] * times, [1] * times]) for times in (1, 50))
    assert (often.low, often.high) == pytest.approx((once.low, once.high))
    assert (often.pairs, often.observations) == (3, 150)


def test_nothing_observed_is_no_estimate():
    assert mean([[], []]) is None
    assert calibration_error([[]]) is None
