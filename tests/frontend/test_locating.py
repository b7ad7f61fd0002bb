import numpy as np
import pytest
from support import EXAMPLES, RATE, SHARED, degrees_off, example, from_direction, voice

import farfield
from farfield.geometry import unit_vectors
from farfield.rooms import play


@pytest.mark.parametrize(("name", "truth"), [("kitchen", [60]), ("two-talkers", [140, 300])])
def test_talkers_are_counted_and_a_fan_is_not_one(name, truth):
    found = farfield.locate(EXAMPLES / f"{name}.flac", "respeaker-4")
    assert sorted(each.azimuth_deg for each in found.sources) == pytest.approx(truth, abs=8)
    assert found.half_space == "+z"
    for source in found.sources:
        assert source.position_m is None
        assert max(degrees_off(p.azimuth_deg, source.azimuth_deg) for p in source.track) < 15


def test_a_walker_is_one_source_with_a_track():
    array, speech = farfield.load_array("ami"), voice("cori", 8).copy()
    speech[3 * RATE : 5 * RATE] = 0
    steps = np.split(speech, 40)
    heard = np.hstack([from_direction(step, array, 4 * index) for index, step in enumerate(steps)])
    (source,) = farfield.locate(heard, array, rate=RATE).sources
    assert source.track[0].time_s < 1 < 7 < source.track[-1].time_s
    assert max(degrees_off(p.azimuth_deg, 20 * p.time_s) for p in source.track) < 15


def test_a_reflection_does_not_take_over_a_walkers_track():
    """On this walk, a wall's reflection lines up with the talker across the pause."""
    array, speech = farfield.load_array("respeaker-4"), voice("cori", 10).copy()
    speech[3 * RATE : 6 * RATE] = 0
    centre = np.array([3.1, 2.8, 1])
    places = centre + 2 * unit_vectors(255 + 6 * np.arange(50)) + [0, 0, 0.6]
    room = farfield.Room((6, 6, 2.8), 0.6).tuned(places[0], centre + array.positions, RATE)
    heard = np.zeros((4, 11 * RATE), np.float32)
    for index, (step, place) in enumerate(zip(np.split(speech, 50), places)):
        responses = room.responses(place, centre + array.positions, RATE)[0]
        sound = play(np.pad(step, (0, RATE)), responses)
        heard[:, index * len(step) :][:, : sound.shape[1]] += sound
    (source,) = farfield.locate(heard, array, rate=RATE).sources
    assert source.track[0].time_s < 1 < 9 < source.track[-1].time_s
    assert max(degrees_off(p.azimuth_deg, 255 + 30 * p.time_s) for p in source.track) < 15


def test_silence_noise_and_a_dead_microphone_give_no_direction(rng):
    dead = example("kitchen") * np.array([[1], [1], [0], [1]])
    for samples in (np.zeros((4, RATE)), rng.standard_normal((4, 3 * RATE)), dead, np.ones((4, 9))):
        assert not farfield.locate(samples, "respeaker-4", rate=RATE).sources


@pytest.mark.skipif(not SHARED.exists(), reason="needs the measured recordings")
@pytest.mark.parametrize("count", [1, 2, 3])
def test_real_talkers_45_degrees_apart_are_resolved(count):
    folder = SHARED / "recordings/respeaker"
    found = farfield.locate(
        folder / f"{count}-talkers-150cm.flac", folder / "array.txt", sources=count
    )
    assert sorted(s.azimuth_deg for s in found.sources) == pytest.approx(
        [180, 225, 270][:count], abs=10
    )


def test_a_seat_that_a_walker_left_may_hold_somebody_else():
    array, steps = farfield.load_array("ami"), np.split(voice("cori", 10), 50)
    walk = [from_direction(step, array, 30 + 2 * index) for index, step in enumerate(steps)]
    heard = np.hstack(
        [*walk, np.zeros((8, 12 * RATE)), from_direction(voice("john", 10), array, 32)]
    )
    tracks = [source.track for source in farfield.locate(heard, array, rate=RATE).sources]
    assert sorted(round(track[-1].time_s, -1) for track in tracks) == [10, 30]
