import numpy as np
import pytest
from support import RATE, degrees_off, delayed, voice

import farfield
from farfield.geometry import PRESETS, point_delays_s, unit_vectors
from farfield.localization import Bearing
from farfield.localization.intersection import (
    SIDES,
    corrected_delays,
    find_quartets,
    linear_intersection,
    spherical_position,
)
from farfield.localization.tracking import follow
from farfield.rooms import play

SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * 0.25
TWO_WALLS = np.array(
    [(2 + a, 0.05, 1.5 + b) for a, b in SQUARE] + [(0.05, 2 + a, 1.5 + b) for a, b in SQUARE]
)
WALL = PRESETS["wall"].positions


@pytest.mark.parametrize("mics", [TWO_WALLS, WALL])
def test_closed_forms_return_a_planted_position(mics, rng):
    quartets = find_quartets(mics)
    assert len(quartets) == (2 if mics is TWO_WALLS else 3)
    for place in rng.uniform([1, 2.5, 1], [3, 4, 2], (10, 3)):
        delays_s = point_delays_s(mics, place)
        for interpolate in (False, True):
            found = spherical_position(mics, delays_s, interpolate=interpolate)
            assert found == pytest.approx(place, abs=1e-4)
        # Bearing lines take the waves for plane, which costs a little.
        found = linear_intersection(mics, quartets, np.diff(delays_s[quartets[:, SIDES]])[..., 0])
        assert np.linalg.norm(found - place) < 0.06 * np.linalg.norm(place)


def test_the_correction_minimises_equation_7_1(rng):
    peaks = rng.uniform(-20, 20, (12, 2, 4))
    old = peaks[0, :, 0]
    for candidates, found in zip(peaks, corrected_delays(peaks)):
        losses = {
            (a, b): 0.5 * abs(a - b)
            + 0.2 * (abs(a) + abs(b)) / 2
            + 0.15 * abs(a - old[0])
            + 0.15 * abs(b - old[1])
            for a in candidates[0]
            for b in candidates[1]
        }
        old = min(losses, key=losses.get)
        assert tuple(found) == old


def test_linear_intersection_refuses_an_array_without_quartets():
    with pytest.raises(farfield.FarfieldError, match="rectangles"):
        find_quartets(PRESETS["ami"].positions)


@pytest.mark.parametrize("method", farfield.frontend.locating.METHODS)
def test_every_method_finds_a_talker_in_the_open(method):
    heard = delayed(voice("john", 3), point_delays_s(TWO_WALLS, np.array([3, 2.5, 1.7])))
    (source,) = farfield.locate(heard, TWO_WALLS, rate=RATE, method=method).sources
    assert source.position_m == pytest.approx((3, 2.5, 1.7), abs=0.15)


def test_srp_places_two_talkers_in_a_reverberant_room():
    places = [(3.5, 1.2, 1.6), (1.4, 3.6, 1.2)]
    responses = farfield.Room((5, 4.5, 3), 0.6).responses(places, TWO_WALLS, RATE)
    heard = play(voice("john"), responses[0]) + play(voice("cori"), responses[1])
    found = farfield.locate(heard, TWO_WALLS, rate=RATE, sources=2).sources
    assert sorted(each.position_m for each in found) == pytest.approx(
        np.array(sorted(places)), abs=0.2
    )


def test_a_walker_is_kept_through_a_pause_beside_one_who_sits(rng):
    def sighting(time_s, azimuth_deg):
        return time_s, Bearing(np.zeros(2), unit_vectors(azimuth_deg + rng.normal(0, 2)))

    times_s = np.arange(0, 10, 0.25)
    walking = [sighting(t, 25 * t) for t in times_s if not 4 < t < 6]
    sitting = [sighting(t, 310) for t in times_s if not 2 < t < 8]
    walker, sitter = follow(sorted(walking + sitting, key=lambda each: each[0]))
    x, y, _ = walker.at(times_s).T
    assert degrees_off(np.degrees(np.arctan2(y, x)), 25 * times_s).max() < 8
    assert len(sitter.times_s) == len(sitting)
