from functools import cache

import numpy as np
import pytest
from support import RATE, example, voice

import farfield
from farfield.audio import resample
from farfield.frontend.alignment import aligned
from farfield.rooms import NOISES, at_level, play


@cache
def scattered(seconds=6, ratio_db=10):
    rng = np.random.default_rng(1)
    places = rng.uniform([0.5, 0.5, 1], [4.5, 3.5, 1.5], (5, 3))
    speech = np.resize(np.r_[example("people/john"), example("people/cori")], seconds * RATE)
    heard = play(speech, farfield.Room((5, 4, 3), 0.35).responses(places[0], places[1:], RATE)[0])
    return np.array([c + at_level(NOISES["gusts"](len(c), RATE, rng), c, ratio_db) for c in heard])


def lag(signal, wanted):
    size = 2 * len(wanted)
    peak = np.fft.irfft(np.fft.rfft(signal, size) * np.fft.rfft(wanted, size).conj()).argmax()
    return (peak + size // 2) % size - size // 2


def test_late_and_drifting_recorders_come_back_in_step():
    heard = scattered(24, 20)
    changes = zip(heard, [0, 3, 0.7, 1.9], [0, 1e-4, -1e-4, 0])
    apart = [
        np.pad(resample(c, RATE, RATE * (1 + d)), (round(s * RATE), 4 * RATE))
        for c, s, d in changes
    ]
    blocks = np.split(np.array([each[: 27 * RATE] for each in apart]), [12 * RATE], axis=1)
    first, second = (block for block, _ in aligned(iter(blocks), RATE))
    for found, wanted in zip(first, heard):
        early, late = (
            lag(found[at:][: 2 * RATE], wanted[at:][: 2 * RATE]) for at in (0, 10 * RATE)
        )
        assert abs(early) < 0.025 * RATE  # what sound takes to cross the room
        assert abs(early - late) <= 4  # of 16 samples without alignment
    for found, wanted in zip(second, heard[:, 12 * RATE :]):
        assert abs(lag(found[: len(wanted)], wanted)) < 0.025 * RATE


def test_recorders_in_step_are_left_untouched():
    ((block, moved),) = aligned(iter([scattered()]), RATE)
    assert not moved
    assert np.array_equal(block, scattered())


def test_blending_takes_each_moment_from_the_channel_that_is_clear_then(rng):
    speech = voice("john", 6)
    heard = np.array([speech, speech])
    heard[0, : 3 * RATE] += 3 * speech.std() * rng.standard_normal(3 * RATE)
    heard[1, 3 * RATE :] += 3 * speech.std() * rng.standard_normal(3 * RATE)

    def likeness(signal):
        mel = farfield.features.MelSettings(RATE, 24)
        bands = (
            np.exp(farfield.features.log_mel(each, mel) / 4).ravel() for each in (signal, speech)
        )
        return np.corrcoef(*bands)[0, 1]

    (stretch,) = farfield.FrontEnd.parse("blend").hear(farfield.Recording.open(heard, RATE))
    assert likeness(stretch.voices[0].signal) > 0.9 > max(map(likeness, [*heard, heard.mean(0)]))


@pytest.mark.parametrize("front_end", ["auto", "each"])
def test_scattered_microphones_name_their_talker(front_end):
    from support import EXAMPLES

    recognizer = farfield.Recognizer(enroll=EXAMPLES / "people", front_end=front_end)
    assert recognizer.identify(scattered(), RATE).speaker == "john"


@pytest.mark.parametrize("seed", range(3))
def test_each_microphones_own_noise_does_not_make_one_talker_two(seed):
    rng = np.random.default_rng(seed)
    places = rng.uniform([0.5, 0.5, 1], [4.5, 3.5, 1.5], (5, 3))
    responses = farfield.Room((5, 4, 3), 0.35).responses(places[0], places[1:], RATE)[0]
    heard = play(example("people/john")[: 4 * RATE], responses)
    noisy = np.array([c + at_level(NOISES["music"](len(c), RATE, rng), c, -5) for c in heard])
    (stretch,) = farfield.FrontEnd.parse("auto").hear(farfield.Recording.open(noisy, RATE))
    assert len(stretch.voices) == 1
