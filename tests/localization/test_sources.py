from itertools import islice

import numpy as np
import pytest
from support import RATE, degrees_off, delayed, from_direction, voice

from farfield import load_array
from farfield.audio import Stft
from farfield.geometry import steering_vectors
from farfield.localization import DirectionGrid, SteeredResponse, find_sources, phase_transform


def sources(samples, mics, count):
    phases = phase_transform(Stft(1024, 256).forward(samples))
    return list(islice(find_sources(phases, np.ones_like(phases[:, 0].real), RATE, mics), count))


def test_planted_fractional_delays_are_found_without_geometry(rng):
    delays = rng.uniform(-3e-3, 3e-3, 5)
    (found,) = sources(delayed(rng.standard_normal(RATE), delays), None, 1)
    assert np.abs(found.delays_s - (delays - delays.mean())).max() * RATE < 0.15


@pytest.mark.parametrize("name", ["ami", "respeaker-4", "kinect"])
def test_two_planted_talkers_are_found(name):
    array = load_array(name)
    heard = from_direction(voice("cori"), array, 40) + from_direction(voice("john"), array, 125)
    found = sorted(each.azimuth_deg for each in sources(heard, array.positions, 2))
    assert degrees_off(np.array(found), np.array([40, 125])).max() < 6


def test_steered_response_equals_the_power_of_each_beam(rng):
    delays, hertz = rng.uniform(-3e-4, 3e-4, (50, 4)), np.linspace(0, 8000, 65)
    snapshot = np.exp(2j * np.pi * rng.random((65, 4)))
    plain = (abs(steering_vectors(delays, hertz).conj() @ snapshot[..., None]) ** 2).sum(
        axis=(0, 2)
    )
    found = SteeredResponse(delays, hertz)(snapshot[..., None] * snapshot[:, None].conj())
    assert np.allclose(2 * found + 4 * 65, plain, rtol=0.01)


def test_flat_and_linear_arrays_say_which_side_they_search():
    sides = [
        DirectionGrid.for_array(load_array(n).positions).half_space
        for n in ("ami", "kinect", "ps-eye", "wall")
    ]
    assert sides == ["+z", "+y", "+x", "+y"]
