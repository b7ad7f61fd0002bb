"""Whole jobs as whole processes, beside the same jobs put together from peers (`peer_jobs.py`)."""

import shutil
import sys
from pathlib import Path

import soundfile
from timing import FARFIELD, process, row

import farfield
from farfield.corpora import load_corpus, read_scores, read_trials

PEER = [sys.executable, Path(__file__).with_name("peer_jobs.py")]
# Kaldi's recipe in peer_jobs.py: 20 MFCC with two orders of deltas, 512 components, 200 and 150
# dimensions, four passes and five, and every second of speech once.
OURS_AT_KALDIS_SIZE = """
import sys, farfield
from farfield.training import Sampling
settings = farfield.TrainingSettings(
    farfield.TrainingSettings().features[1:], False, Sampling((4, 10), (0, 3600), (1,)), 512,
    lda_dims=150, extractor_sees=("clean",), plda_sees=("clean",), calibration_sees=("clean",),
    held_out=0.03)
farfield.train(sys.argv[1], sys.argv[2], settings, workers=farfield.Workers(1))
"""


def as_wav(data, folder, every=1):
    """Every so many speakers of a corpus, in the one format that all the peers read."""
    corpus = load_corpus(data)
    chosen = set(list(dict.fromkeys(corpus.speakers))[::every])
    seconds = 0
    for utterance in (each for each in corpus.utterances if (each.speaker or each.id) in chosen):
        (path := folder / f"{utterance.id}.wav").parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, (signal := utterance.recording().read(16_000)).T, 16_000)
        seconds += signal.shape[1] / 16_000
    return seconds


def some_trials(args, folder):
    """The trials of every `--every`th test."""
    lines = [line.split() for line in (args.set / "trials").read_text().splitlines()]
    tests = set(sorted({line[1] for line in lines})[:: args.every])
    (folder / "some").write_text(
        "".join(" ".join(line) + "\n" for line in lines if line[1] in tests)
    )
    return folder / "some", len(tests)


def eers(trials, *scores):
    listed = read_trials(trials)
    found = (farfield.evaluate(read_scores(path, listed), listed.targets).eer for path in scores)
    return "EER {:.1%} and ours {:.1%}".format(*found)


def scoring(args, trials, condition, output, *options):
    sides = ["--enroll", args.set / "enroll", "--test", args.set / condition]
    return [*FARFIELD, "score", trials, *sides, "-o", output, "--jobs", "1", *options]


def beside_kaldi(args, folder):
    hours, both = (
        as_wav(args.speech, folder / "wav", args.every) / 3600,
        [folder / "theirs", folder / "ours"],
    )
    theirs = process(*PEER, "train", folder / "wav", folder / "kaldi")[0]
    ours = process(sys.executable, "-c", OURS_AT_KALDIS_SIZE, folder / "wav", folder / "model")[0]
    trials, model = args.set / "trials", ["--model", folder / "model"]
    process(*PEER, "kaldi", trials, args.set, "clean", folder / "kaldi", both[0])
    process(*scoring(args, trials, "clean", both[1], *model))
    row(f"Train on {hours:.1f} hours", "Kaldi", theirs, ours, eers(trials, *both))

    trials, count = some_trials(args, folder)
    theirs = process(*PEER, "kaldi", trials, args.set, "reverb", folder / "kaldi", both[0])[0]
    ours = process(
        *scoring(args, trials, "reverb", both[1], *model, "--front-end", "wpe+delay-and-sum")
    )[0]
    row(
        f"Score {count} `reverb` tests", "nara_wpe, NumPy, Kaldi", theirs, ours, eers(trials, *both)
    )


def beside_others(args, folder):
    (trials, count), both = some_trials(args, folder), [folder / "theirs", folder / "ours"]
    theirs = process(*PEER, "network", trials, args.set, "rival", args.network, both[0])[0]
    options = ["--model", args.network, "--array", args.set / "array.txt"]
    ours = process(*scoring(args, trials, "rival", both[1], *options))[0]
    row(
        f"Score {count} `rival` tests with CAM++",
        "nara_wpe, AuxIVA, onnxruntime",
        theirs,
        ours,
        eers(trials, *both),
    )

    minutes = as_wav(args.speech, folder / "wav", 12 * args.every) / 60
    ours = process(
        *FARFIELD,
        "simulate",
        folder / "wav",
        "-o",
        folder / "rooms",
        "--array",
        "ami",
        "--jobs",
        "1",
    )[0]
    theirs = process(*PEER, "simulate", folder / "wav", folder / "rooms")[0]
    row(
        f"Put {minutes:.0f} minutes through random rooms",
        "pyroomacoustics",
        theirs,
        ours,
        "the same rooms",
    )


def on_two_cores(args, folder):
    as_wav(args.speech, folder / "wav", 6)
    sides = ["--enroll", args.set / "enroll", "--test", args.set / "reverb"]
    for command in (
        ["train", folder / "wav", "--preset", "quick"],
        ["embed", folder / "wav"],
        ["score", some_trials(args, folder)[0], *sides],
        ["simulate", args.set / "clean", "--array", "ami"],
    ):
        times = [
            process(*FARFIELD, *command, "-o", folder / f"out/{n}", "--jobs", n)[0] for n in "12"
        ]
        shutil.rmtree(folder / "out")
        row(f"`{command[0]} --jobs 2`", "`--jobs 1`", *times)
