import numpy as np
import pytest

from farfield import FarfieldError, evaluate


def of(targets, nontargets):
    return evaluate([*targets, *nontargets], [True] * len(targets) + [False] * len(nontargets))


def test_a_list_worked_out_on_paper():
    # Between 4 and 5, one of four is missed and one of four let in. Above 6, two are missed.
    found = of([2, 5, 7, 8], [1, 3, 4, 6])
    assert (found.eer, found.min_dcf08, found.min_dcf10) == pytest.approx((0.25, 0.5, 0.5))


def test_the_two_costs_weigh_a_false_alarm_differently():
    # Accepting all targets lets 1 of 100 in: that costs 0.099 in 2008, and 9.99 in 2010.
    found = of([5, 5, 5, 9], [0] * 99 + [6])
    assert (found.min_dcf08, found.min_dcf10) == pytest.approx((0.099, 0.75))


def test_equal_scores_are_a_coin_toss():
    found = of([0] * 3, [0] * 97)
    assert (found.eer, found.min_dcf08, found.cllr) == pytest.approx((0.5, 1, 1))


def test_perfect_and_reversed_lists():
    assert of([1, 2], [-1, 0]).eer == 0
    assert of([-1, 0], [1, 2]).eer == 1
    with pytest.raises(FarfieldError, match="0 nontargets"):
        of([1], [])


def test_the_interval_widens_when_speakers_differ(rng):
    speakers, targets = np.arange(40_000) % 20, rng.random(40_000) < 0.5
    alike = evaluate(rng.normal(2 * targets), targets, speakers)
    unlike = evaluate(rng.normal(np.linspace(0, 4, 20)[speakers] * targets), targets, speakers)
    assert alike.eer_interval[0] < 0.1587 < alike.eer_interval[1]  # Φ(−1)
    assert np.ptp(unlike.eer_interval) > 5 * np.ptp(alike.eer_interval)
