"""Render an evaluation set again in random simulated rooms, with another array and made-up noises.

`accuracy.py` reads the result like the original.
"""

import argparse
import shutil
import zlib
from pathlib import Path

import numpy as np
import soundfile

import farfield
from farfield.corpora import read_trials
from farfield.rooms import diffuse_noise, make_scene, mix, play, random_noise

RATE = 16_000


def render(name, talker, stranger, array, output):
    """Write one test in each condition, and return the azimuths of its two sources."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    scene = make_scene("random", array, rng, sources=2)
    near, other = scene.responses(RATE)
    heard, hush = play(talker, near), diffuse_noise(scene.mics, len(talker), RATE, rng)
    for condition, added in {
        "reverb": [],
        "noisy": [(play(random_noise(len(talker), RATE, rng), other), rng.uniform(-5, 5))],
        "rival": [(play(np.resize(stranger, len(talker)), other), rng.uniform(-3, 3))],
    }.items():
        sound = mix(heard, [(hush, 20), *added])
        (output / condition).mkdir(exist_ok=True)
        soundfile.write(output / condition / f"{name}.flac", sound.T / abs(sound).max() / 2, RATE)
    return scene.directions_deg()[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--speech", type=Path, required=True, help="SPEAKER/ folders of strangers")
    parser.add_argument("--array", default="respeaker-4")
    args = parser.parse_args()
    array, tests = farfield.load_array(args.array), read_trials(args.set / "trials").tests
    known = {name.split("-")[0] for name in tests}
    strangers = [
        each
        for each in farfield.corpora.load_corpus(args.speech).utterances
        if each.speaker not in known
    ]
    shutil.copytree(args.set / "enroll", args.output / "enroll")
    shutil.copy(args.set / "trials", args.output)
    np.savetxt(args.output / "array.txt", array.positions)
    with (args.output / "truth.tsv").open("w") as truth:
        print("test", "azimuth_deg", "interferer_azimuth_deg", sep="\t", file=truth)
        for name, stranger in zip(tests, np.random.default_rng(0).choice(strangers, len(tests))):
            talker = farfield.Recording.open(args.set / f"clean/{name}.flac").read(RATE)[0]
            rival = stranger.recording().read(RATE)[0]
            print(name, *render(name, talker, rival, array, args.output), sep="\t", file=truth)
