"""Simulated scenes with a planted truth: walkers, two walls, meetings and scattered microphones."""

from collections import defaultdict

import numpy as np

import farfield
from farfield.corpora import load_corpus
from farfield.features import detect_speech
from farfield.geometry import angles_deg, unit_vectors
from farfield.rooms import diffuse_noise, excerpt, make_scene, mix, play, random_array

RATE = 16_000


def voices(folder, rng, count, least_s=30, among=None):
    """{speaker: one session's speech, with no silence at the ends of its utterances}."""
    sessions = defaultdict(list)
    for utterance in load_corpus(folder).utterances:
        if among is None or utterance.speaker in among:
            sessions[utterance.speaker, utterance.session].append(utterance)
    found = {}
    for index in rng.permutation(len(sessions)):
        (speaker, _), utterances = list(sessions.items())[index]
        if speaker not in found and sum(u.recording().duration_s for u in utterances) > least_s:
            found[speaker] = np.concatenate(
                [trimmed(u.recording().read(RATE)[0]) for u in utterances[:16]]
            )
        if len(found) == count:
            break
    return found


def trimmed(signal):
    spoken = np.flatnonzero(detect_speech(signal).presence > 0.5)
    return signal[256 * spoken[0] : 256 * (spoken[-1] + 2)]


def with_noise(heard, mics, rng):
    return mix(heard, [(diffuse_noise(mics, heard.shape[1], RATE, rng), 20)])


def walker(speech, array, rng):
    """16 s on a curve round the array at 0.6 to 1 m/s, silent from 4 to 6 s and from 10 to 12 s.

    Returns the sound, and the times and azimuths of the walk.
    """
    size = rng.uniform([5.5, 5.5, 2.6], [8, 8, 3.2])
    centre, times_s = np.array([size[0] / 2 + 0.2, size[1] / 2 - 0.1, 1.0]), np.arange(161) / 10
    radius_m = rng.uniform(1.5, 2.1) + 0.2 * np.sin(times_s / 2)
    turn_deg = np.degrees(np.cumsum(rng.choice([-1, 1]) * rng.uniform(0.6, 1) / 10 / radius_m))
    places = centre + radius_m[:, None] * unit_vectors(rng.uniform(0, 360) + turn_deg) + [0, 0, 0.6]
    mics, hop = centre + array.positions, RATE // 10
    room = farfield.Room(tuple(size), 0.6).tuned(places[0], mics, RATE)
    speech = np.pad(excerpt(speech, 16 * RATE, rng), hop)
    speech[4 * RATE + hop : 6 * RATE + hop] = speech[10 * RATE + hop : 12 * RATE + hop] = 0
    heard = np.zeros((len(mics), 18 * RATE), np.float32)
    for step, place in enumerate(places):
        if (piece := speech[step * hop :][: 2 * hop] * np.hanning(2 * hop)).any():
            sound = play(np.pad(piece, (0, RATE)), room.responses(place, mics, RATE)[0])
            heard[:, step * hop :][:, : sound.shape[1]] += sound
    return (
        with_noise(heard[:, hop:][:, : 16 * RATE], mics, rng),
        times_s,
        angles_deg(places - centre)[0],
    )


def two_walls(speech, rng):
    """4 s at a square of four microphones on each of two walls; their places, and the talker's."""
    size = rng.uniform([4, 4, 2.6], [7, 7, 3.2])
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * 0.25
    mics = np.array(
        [(size[0] / 2 + a, 0.05, 1.5 + b) for a, b in square]
        + [(0.05, size[1] / 2 + a, 1.5 + b) for a, b in square]
    )
    place = rng.uniform([0.7, 0.7, 1.1], [size[0] - 0.5, size[1] - 0.5, 1.9])
    responses = farfield.Room(tuple(size), 0.6).responses(place, mics, RATE)[0]
    return with_noise(play(excerpt(speech, 4 * RATE, rng), responses), mics, rng), mics, place


def meeting(people, rng, *, seconds=120, seats=None, moves=False, in_line=False):
    """A conversation in a random room round a random array: its sound, the array and the turns.

    Args:
        seats: Each person's seat; by default their own.
        moves: The first person takes an empty seat halfway through.
        in_line: The second person sits between the first and the array.
    """
    array, names = random_array(rng), list(people)
    scene = make_scene("random", array, rng, sources=len(names) + 1, rt60_s=rng.uniform(0.25, 0.7))
    if in_line:
        scene.sources[1] = 0.4 * scene.sources[0] + 0.6 * scene.mics.mean(axis=0)
    responses, seats = scene.responses(RATE), list(seats or range(len(names)))
    heard = np.zeros((len(array), (seconds + 10) * RATE), np.float32)
    turns, now_s, who = [], 0.5, 0
    while now_s < seconds:
        who = (who + rng.integers(min(1, len(names) - 1), len(names))) % len(names)
        seat = -1 if moves and who == 0 and now_s > seconds / 2 else seats[who]
        sound = play(
            excerpt(people[names[who]], round(rng.uniform(1.5, 9) * RATE), rng), responses[seat]
        )
        heard[:, round(now_s * RATE) :][:, : sound.shape[1]] += (
            sound / sound.std() * rng.uniform(0.5, 1)
        )
        turns.append((now_s, now_s + sound.shape[1] / RATE, names[who]))
        now_s = turns[-1][1] + rng.uniform(-1.2, 1.2) * (len(names) > 1) + 0.5 * (len(names) == 1)
    return with_noise(heard, scene.mics, rng), array, turns
