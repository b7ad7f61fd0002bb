import numpy as np
import pytest
import rir_generator
from support import RATE, error_db

from farfield import FarfieldError, Room, load_array, measure_response
from farfield.geometry import unit_vectors
from farfield.rooms import PATTERNS, diffuse_noise, make_scene, play

THEIRS = {"omni": "omnidirectional", "figure-of-eight": "bidirectional"}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_responses_equal_rir_generators(pattern):
    size, source, mics = (4, 4.5, 3), (2, 2.25, 1.7), [(1, 0.5, 1.2), (3.1, 4, 2)]
    walls = np.array([0.2, 0.3, 0.25, 0.4, 0.5, 0.1])
    ours = Room(size, absorption=walls).responses(
        source, mics, RATE, pattern=pattern, facing=unit_vectors(40, 20), duration_s=0.15
    )
    theirs = rir_generator.generate(
        c=343, fs=RATE, r=mics, s=source, L=size, beta=np.sqrt(1 - walls), nsample=2400,
        mtype=getattr(rir_generator.mtype, THEIRS.get(pattern, pattern)),
        orientation=np.radians([40, 20]),
    )  # fmt: skip
    assert error_db(ours[0], theirs.T) < -60


def test_the_rt60_asked_for_is_the_one_measured(rng):
    one = load_array(np.zeros((1, 3)))
    scenes = [make_scene("random", one, rng) for _ in range(100)]
    cases = [(scene.room, scene.responses(RATE)) for scene in scenes]
    for flat in (Room((8, 10, 3), 0.6), Room((15, 20, 2.5), 0.8)):
        cases.append((flat, flat.responses((2, 3, 1.5), (6, 7, 1.2), RATE)))
    for room, responses in cases:
        assert measure_response(responses[0, 0], RATE).t30_s == pytest.approx(room.rt60_s, rel=0.1)


@pytest.mark.parametrize(
    ("source", "mic", "cause"),
    [
        ((5, 1, 1), (1, 1, 1), "source 0.* outside"),
        ((1, 1, 1), [(2, 2, 2), (1, -1, 1)], "microphone 1.* outside"),
        ((1, 1, 1), (1, 1, 1), "same place"),
    ],
)
def test_impossible_places_are_refused(source, mic, cause):
    with pytest.raises(FarfieldError, match=cause):
        Room((4, 4, 3), 0.4).responses(source, mic, RATE)


def test_impossible_reverberation_is_refused_with_the_limit():
    for rt60_s in (0.01, 100):
        with pytest.raises(FarfieldError, match=r"reaches 0.\d+ to \d.\d+ s"):
            Room((4, 4, 3), rt60_s)
    with pytest.raises(FarfieldError, match="limit of 500,000,000 images"):
        Room((4, 4, 3), absorption=0).responses((1, 1, 1), (2, 2, 2), RATE)


def test_a_short_response_still_covers_the_direct_path():
    response = Room((40, 4, 3), absorption=1).responses(
        (1, 1, 1), (35.3, 1, 1), RATE, duration_s=0.01
    )
    assert response.argmax() == 1600
    assert response.max() == pytest.approx(1 / (4 * np.pi * 34.3), rel=0.01)


def test_playing_equals_convolution(rng):
    signal, response = rng.standard_normal(150_000), rng.standard_normal((1, 300))
    assert error_db(play(signal, response)[0], np.convolve(signal, response[0])[:150_000]) < -100


def test_diffuse_noise_has_the_coherence_of_a_sphere(rng):
    from scipy.signal import coherence

    noise = diffuse_noise(np.array([[0, 0, 0], [0.1, 0, 0]]), 20 * RATE, RATE, rng)
    hertz, found = coherence(*noise, RATE)
    assert np.abs(found - np.sinc(2 * hertz * 0.1 / 343) ** 2)[2:].max() < 0.06
