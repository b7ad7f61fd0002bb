"""How well `locate` finds, counts and follows talkers, on measured and on simulated recordings."""

import argparse
import csv
from functools import partial
from pathlib import Path

import numpy as np
import scenes

import farfield


def off_deg(found, wanted):
    return abs((np.asarray(found) - wanted + 180) % 360 - 180)


def azimuths(array, path):
    return [source.azimuth_deg for source in farfield.locate(path, array).sources]


def evaluation_set(args):
    with (args.set / "truth.tsv").open() as file:
        truth = list(csv.DictReader(file, delimiter="\t"))[:: args.every]
    for condition in ("reverb", "noisy", "rival"):
        keys = ["azimuth_deg", "interferer_azimuth_deg"][: 1 + (condition == "rival")]
        paths = [args.set / condition / f"{row['test']}.flac" for row in truth]
        found = list(
            farfield.Workers(args.jobs).map(partial(azimuths, args.set / "array.txt"), paths)
        )
        near = [
            (off_deg(each[: len(keys)], float(row[key])) <= 10).any()
            for row, each in zip(truth, found)
            for key in keys
        ]
        counted = [len(each) == len(keys) for each in found]
        print(f"{condition}: {np.mean(near):.1%} within 10°, {np.mean(counted):.1%} counted right")


def recordings(args):
    folder = args.data / "recordings"
    for path in sorted(folder.glob("respeaker/*.flac")):
        count, array = int(path.name[0]), folder / "respeaker/array.txt"
        told = [s.azimuth_deg for s in farfield.locate(path, array, sources=count).sources]
        worst = max(off_deg(told, wanted).min() for wanted in (180, 225, 270)[:count])
        untold = np.round(azimuths(array, path))
        print(f"{path.stem}: at worst {worst:.1f}° off with --sources; without, {untold}")
    print("kinect:", np.round(azimuths("kinect", str(folder / "kinect/*_c?.wav")), 1))


def simulated(args):
    rng, errors, whole = np.random.default_rng(args.seed), [], []
    people = list(scenes.voices(args.data / "speech/train", rng, 30).values())
    for speech, name in zip(people[:8], ["ami", "respeaker-4", "matrix-voice", "respeaker-6"] * 2):
        array = farfield.load_array(name)
        heard, times_s, truth = scenes.walker(speech, array, rng)
        sources = farfield.locate(heard, array, rate=scenes.RATE).sources
        track = np.array([(point.time_s, point.azimuth_deg) for point in sources[0].track])
        whole.append(len(sources) == 1 and track[0, 0] < 4 and track[-1, 0] > 12)
        errors += list(
            off_deg(track[:, 1], np.interp(track[:, 0], times_s, np.unwrap(truth, period=360)))
        )
    print(
        f"walkers: {sum(whole)} of {len(whole)} as one whole track; "
        f"{np.mean(np.less(errors, 15)):.1%} of points within 15°, worst {max(errors):.1f}°"
    )
    rooms = [scenes.two_walls(speech, rng) for speech in people]
    for method in farfield.frontend.locating.METHODS:
        found = (farfield.locate(h, mics, rate=scenes.RATE, method=method) for h, mics, _ in rooms)
        misses = [
            np.linalg.norm(f.sources[0].position_m - room[2]) for f, room in zip(found, rooms)
        ]
        print(f"two walls, {method}: median {np.median(misses):.2f} m, worst {max(misses):.2f} m")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (evaluation_set, recordings, simulated)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--set", type=Path, help="the evaluation set")
    parser.add_argument("--data", type=Path, help="the folder with speech/ and recordings/")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--every", type=int, default=1, help="use every so many tests")
    args = parser.parse_args()
    for name in args.only:
        parts[name](args)
