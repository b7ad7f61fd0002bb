"""Responses to eight microphones, beside pyroomacoustics and rir-generator."""

from functools import partial

import numpy as np
import pyroomacoustics
import rir_generator
from timing import row, seconds

import farfield
from farfield.rooms import ROOMS, make_scene


def ours(size, rt60_s, source, mics):
    return farfield.Room(size, rt60_s).responses(source, mics, 16_000)[0]


def by_pyroomacoustics(size, rt60_s, source, mics):
    absorption, order = pyroomacoustics.inverse_sabine(rt60_s, size)
    walls = pyroomacoustics.Material(absorption)
    room = pyroomacoustics.ShoeBox(size, fs=16_000, materials=walls, max_order=order)
    room.add_source(source).add_microphone_array(mics.T).compute_rir()


def by_rir_generator(size, rt60_s, source, mics):
    rir_generator.generate(c=343, fs=16_000, r=mics, s=source, L=size, reverberation_time=rt60_s)


def run(args, folder):
    pyroomacoustics.constants.set("num_threads", 1)
    for name in ROOMS:
        scene = make_scene(name, None, np.random.default_rng(0))
        for rt60_s in (0.3, 0.6, 0.9):
            case = scene.room.size_m, rt60_s, scene.sources[0]
            peers = {
                "pyroomacoustics": seconds(partial(by_pyroomacoustics, *case, scene.mics), 2),
                # Its time is in proportion to the microphones, and long.
                "rir-generator": 8 * seconds(partial(by_rir_generator, *case, scene.mics[:1]), 1),
            }
            fastest = min(peers, key=peers.get)
            t30_s = farfield.measure_response(ours(*case, scene.mics)[0], 16_000).t30_s
            elapsed = seconds(partial(ours, *case, scene.mics), 5)
            row(
                f"The thesis's {name} at {rt60_s} s",
                fastest,
                peers[fastest],
                elapsed,
                f"T30 {t30_s:.2f} s",
            )
