"""Error rates on an evaluation set: accuracy.py SET --models bundled campplus --cases reverb/auto

SET holds enroll/, trials, array.txt, truth.tsv and a folder of tests for each condition. A case is
CONDITION/FRONT_END, then any of /mics=0,4 /no-array /seconds=2 /mu-law /unsynced.
"""

import argparse
import csv
import io
import pickle
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import farfield
from farfield.audio import resample
from farfield.corpora import Trials, read_trials
from farfield.recognition.roster import IDENTIFY_RATE, VERIFY_RATE, Roster
from farfield.recognition.scoring import score_heard
from farfield.recognition.voiceprints import heard_in
from farfield.workers import batched


def unsynced(recording, rng):
    """Recorders that started up to 3 s apart, half of them with clocks 100 ppm fast."""
    samples, rate = recording.read(), recording.rate
    starts = rng.permutation(np.r_[0, 3, rng.uniform(0, 3, len(samples) - 2)]) * rate
    fast = rng.permutation(len(samples)) % 2
    channels = [
        np.pad(resample(signal, rate, rate * (1 + 1e-4 * drift)), (int(start), 3 * rate))
        for signal, start, drift in zip(samples, starts, fast)
    ]
    return farfield.Recording.open(
        np.array([each[: samples.shape[1] + 3 * rate] for each in channels]), rate
    )


def stretches_of(root, case, name):
    condition, front_end, *changes = case.split("/")
    changes = dict(change.partition("=")[::2] for change in changes)
    recording = farfield.Recording.open(root / condition / f"{name}.flac")
    if "mics" in changes:
        recording = recording.part(channels=[int(n) for n in changes["mics"].split(",")])
    if "seconds" in changes:
        recording = recording.part(start_s=2, end_s=2 + float(changes["seconds"]))
    if "mu-law" in changes:
        soundfile.write(file := io.BytesIO(), recording.read(8000).T, 8000, "ULAW", format="WAV")
        recording = farfield.Recording.open(soundfile.read(io.BytesIO(file.getvalue())))
    if "unsynced" in changes:
        recording = unsynced(recording, np.random.default_rng(zlib.crc32(name.encode())))
    bare = "no-array" in changes or condition == "scattered"
    array = None if bare else farfield.load_array(root / "array.txt")
    return list(farfield.FrontEnd.parse(front_end).hear(recording, array))


def hear_batch(args, models, case, names):
    """For each name, what each model hears. The front end runs once for all of them."""
    stored = (
        args.cache
        and args.cache / f"{case.replace('/', '_')}-{names[0]}{'+' * (args.every - 1)}.pickle"
    )
    if stored and stored.exists():
        found = pickle.loads(stored.read_bytes())
    else:
        found = [stretches_of(args.set, case, name) for name in names]
        if stored:
            stored.write_bytes(pickle.dumps(found))
    return [[heard_in(n, each, m.embedder) for m in models] for n, each in zip(names, found)]


class Scored(Roster):
    """A roster that looks its scores up, so that many galleries can be tried on the same tests."""

    def __init__(self, backend, rows, table):
        self.backend, self.names, self.rows, self.table = (
            backend,
            list(rows),
            list(rows.values()),
            table,
        )

    def _compared(self, talkers):
        return np.stack([self.table[talker][:, self.rows] for talker in talkers], axis=-1)


def decisions(backend, trials, people, tests):
    """At the default thresholds: impostors verified; and with ten enrolled, who gets a name."""
    everyone = Roster(backend, dict(zip(trials.enrolments, people)))
    talkers = [talker for test in tests for talker in test.talkers]
    table = dict(zip(talkers, np.moveaxis(everyone._compared(talkers), -1, 0)))
    everyone = Scored(backend, {name: row for row, name in enumerate(trials.enrolments)}, table)
    impostors = zip(trials.rows[~trials.targets], trials.columns[~trials.targets])
    accepted = [
        everyone.decide(tests[column], VERIFY_RATE, trials.enrolments[row]).accepted
        for row, column in impostors
    ]
    rng, named, mistaken = np.random.default_rng(0), [], []
    for _ in range(40):
        order = rng.permutation(len(people))
        ten = list({trials.enrolments[row].split("-")[0]: row for row in order}.items())[:10]
        roster, chosen = Scored(backend, dict(ten), table), dict(ten)
        for name, test in zip(trials.tests, tests):
            who, names = (
                name.split("-")[0],
                [t.speaker for t in roster.decide(test, IDENTIFY_RATE).talkers],
            )
            if who not in chosen:
                mistaken.append(any(names))
            elif not name.startswith(trials.enrolments[chosen[who]] + "-"):
                named.append(who in names)
    return np.mean(accepted), np.mean(mistaken), np.mean(named)


def talkers_found(root, case, trials, tests, backend, people):
    """How often the count is right, a talker is found within 10°, and a name gets its own place."""
    names = trials.tests
    with (root / "truth.tsv").open() as file:
        truth = {row["test"]: row for row in csv.DictReader(file, delimiter="\t")}
    keys = ["azimuth_deg", "interferer_azimuth_deg"][: 1 + case.startswith("rival")]
    counted, placed = [], []
    for name, test in zip(names, tests):
        found = [
            t.bearing.azimuth_deg
            for t in test.talkers
            if t.bearing and t.bearing.direction is not None
        ]
        counted.append(len(test.talkers) == len(keys))
        for key in keys:
            placed.append(
                any(abs((a - float(truth[name][key]) + 180) % 360 - 180) <= 10 for a in found)
            )
    everyone, own = Roster(backend, dict(zip(trials.enrolments, people))), []
    for row, column in zip(trials.rows[trials.targets], trials.columns[trials.targets]):
        best = everyone.decide(tests[column], VERIFY_RATE, trials.enrolments[row]).talkers[:1]
        wanted = float(truth[names[column]]["azimuth_deg"])
        own.append(
            any(
                t.azimuth_deg is not None and abs((t.azimuth_deg - wanted + 180) % 360 - 180) <= 10
                for t in best
            )
        )
    return np.mean(counted), np.mean(placed), np.mean(own)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--models", nargs="+", default=["bundled"])
    parser.add_argument(
        "--cases", nargs="+", default=[f"{c}/auto" for c in ("clean", "reverb", "noisy", "rival")]
    )
    parser.add_argument("--cache", type=Path, help="keep the front ends' output here")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--every", type=int, default=1, help="use every so many tests")
    args = parser.parse_args()
    trials, models = read_trials(args.set / "trials"), [farfield.Model.load(m) for m in args.models]
    kept = trials.columns % args.every == 0
    trials = Trials(
        trials.enrolments,
        trials.tests[:: args.every],
        trials.rows[kept],
        trials.columns[kept] // args.every,
        trials.targets[kept],
    )

    def hear(case, names):
        done = farfield.Workers(args.jobs).map(
            partial(hear_batch, args, models, case), batched(names, 31)
        )
        return list(zip(*(each for batch in done for each in batch)))

    enrolled = [
        [each.talkers[:1] for each in heard] for heard in hear("enroll/auto", trials.enrolments)
    ]
    print(
        "| Case | Model | EER | Impostors | Strangers | Named | Counted | Within 10° "
        "| Own place |\n" + "|---" * 9 + "|"
    )
    for case in args.cases:
        for name, model, people, tests in zip(
            args.models, models, enrolled, hear(case, trials.tests)
        ):
            scores = score_heard(model.backend, trials, people, tests)
            found = farfield.evaluate(scores, trials.targets, trials.speakers())
            rates = (
                *decisions(model.backend, trials, people, tests),
                *talkers_found(args.set, case, trials, tests, model.backend, people),
            )
            eer = "{:.1f} ({:.1f}–{:.1f})".format(*100 * np.r_[found.eer, found.eer_interval])
            print(
                f"| {case} | {Path(name).stem} | {eer} |",
                *(f"{100 * r:.1f} |" for r in rates),
                flush=True,
            )


if __name__ == "__main__":
    main()
