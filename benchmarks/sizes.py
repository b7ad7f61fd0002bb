"""How time and memory grow: with length, channels, rate, the gallery and the training corpus."""

import json
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from timing import FARFIELD, note, process, seconds
from whole_jobs import as_wav

import farfield
from farfield.audio import resample
from farfield.recognition import Voiceprint
from farfield.recognition.gallery import Take
from farfield.rooms import play

RATE = 16_000


def repeated(path, sounds, length_s, rate=RATE):
    """Write (samples, channels) `sounds` in turn until the file is that long."""
    with soundfile.SoundFile(path, "w", rate, sounds[0].shape[1], "PCM_16") as file:
        while file.frames < length_s * rate:
            for sound in sounds:
                file.write(sound[: length_s * rate - file.frames])
    return path


def wide(args, folder):
    speech = soundfile.read(sorted((args.set / "clean").iterdir())[0], dtype="float32")[0]
    gallery = ["--gallery", folder / "gallery"]
    process(*FARFIELD, "enroll", "a", sorted((args.set / "enroll").iterdir())[0], *gallery)
    for length_s, channels, rate in [
        (1, 1, RATE),
        (1, 4, 48_000),
        (1, 32, RATE),
        (60, 4, RATE),
        (60, 32, 48_000),
        (3600, 1, 48_000),
    ]:
        mics = 0.1 * farfield.geometry.unit_vectors(np.arange(channels) * 360 / channels)
        np.savetxt(folder / "array.txt", mics)
        heard = play(
            speech,
            farfield.Room((5, 4, 3), 0.4).responses((1, 1, 1.5), np.add(mics, (3, 2, 1)), RATE)[0],
        )
        path = repeated(
            folder / "a.wav", [resample(heard / abs(heard).max() / 2, RATE, rate).T], length_s, rate
        )
        commands = [
            ["identify", *gallery],
            ["diarize", *gallery],
            ["enhance", "-o", folder / "o.wav"],
            ["array", "check"],
        ]
        found = {
            command[command[0] == "array"]: process(
                *FARFIELD, *command, path, "--array", folder / "array.txt"
            )
            for command in commands + [["locate"]] * (channels > 1)
        }
        note(
            f"{length_s} s, {channels} channels, {rate // 1000} kHz",
            "; ".join(f"`{name}` {t:.3g} s, {mb:.0f} MB" for name, (t, mb) in found.items()),
        )


def large_gallery(args, folder):
    model, rng = farfield.Model.load(), np.random.default_rng(0)
    clip, runs = min((args.set / "reverb").iterdir()), []
    take = Take(farfield.Recording.open(np.zeros(16), RATE), None, "auto")
    for count in (10, 10_000):
        gallery = farfield.Gallery(folder / str(count))
        for number in range(count):
            voiceprint = Voiceprint(rng.standard_normal(model.embedder.dims), 10)
            gallery.add(f"person {number}", [(take, voiceprint)], model)
        runs.append(partial(process, *FARFIELD, "identify", clip, "--gallery", gallery.path))
        runs.append(partial(farfield.Recognizer(gallery=gallery).identify, clip))
    times = np.array([[seconds(run, 1) for run in runs] for _ in range(7)])
    whole, warm = times.min(axis=0)[2:] / times.min(axis=0)[:2]
    note(
        "`identify` against 10,000 people and against 10",
        f"{whole:.2f} times as long as a process "
        f"({times[0, 2]:.1f} s the first time after a change), {warm:.2f} warm",
    )


def long_meetings(args, folder):
    meetings = [
        soundfile.read(path, dtype="int16")[0]
        for path in sorted((args.set / "meetings").glob("*.flac"))
    ]
    for minutes in (24, 240):
        path = repeated(folder / "long.w64", meetings, 60 * minutes)
        options = ["--array", args.set / "array.txt", "--gallery", folder / "none", "--jobs", "1"]
        elapsed, megabytes = process(
            *FARFIELD, "diarize", path, *options, "-o", folder / "long.rttm"
        )
        people = len({line.split()[7] for line in (folder / "long.rttm").read_text().splitlines()})
        note(
            f"`diarize`, {minutes} minutes of 8 channels",
            f"{elapsed:.0f} s, {60 * minutes / elapsed:.0f} times real time, "
            f"{megabytes:.0f} MB, {people} speakers",
        )


def _listening(args):
    options = [
        "--rate",
        str(RATE),
        "--array",
        args.set / "array.txt",
        "--enroll",
        args.set / "enroll",
        "--json",
    ]
    return subprocess.Popen(
        [*FARFIELD, "listen", "-", *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )


def _usage(listener):
    """Seconds of processor time and megabytes so far. Linux only."""
    fields = Path(f"/proc/{listener.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / 100, int(fields[23]) * 4096 / 1e6


def _utterances(args, count):
    paths = sorted((args.set / "reverb").iterdir())[:: 372 // count][:count]
    return [soundfile.read(path, dtype="int16")[0] for path in paths]


def _hush(length_s):
    return np.random.default_rng(0).normal(0, 30, (round(length_s * RATE), 8)).astype("<i2")


def live(args, folder):
    """Utterances of 2 to 6 s, a second apart, piped at the pace of a device."""
    sounds = [each[: round((2 + n % 5) * RATE)] for n, each in enumerate(_utterances(args, 12))]
    stream, delays = np.vstack([part for each in sounds for part in (each, _hush(1))]), []
    with _listening(args) as listener:
        listener.stdin.write(np.vstack([sounds[0], _hush(2)]).tobytes())
        listener.stdin.flush()
        listener.stdout.readline()
        time.sleep(1)
        start, used_s = time.monotonic(), _usage(listener)[0]
        zero = start - len(sounds[0]) / RATE - 2
        answers = (time.monotonic() - zero - json.loads(line)["end_s"] for line in listener.stdout)
        (reader := threading.Thread(target=delays.extend, args=[answers])).start()
        for first in range(0, len(stream), 320):
            time.sleep(max(start + (first + 320) / RATE - time.monotonic(), 0))
            listener.stdin.write(stream[first : first + 320].tobytes())
            listener.stdin.flush()
        share = (_usage(listener)[0] - used_s) / (time.monotonic() - start)
        listener.stdin.close()
        reader.join()
    late = delays[-len(sounds) :]
    note(
        "`listen`, 8 channels in real time",
        f"answers {np.median(late):.2f} s after the end, at worst {max(late):.2f} s; "
        f"{share:.0%} of a core",
    )


def ten_hours(args, folder):
    """An utterance every two minutes."""
    sounds, hush, megabytes, answers = _utterances(args, 30), _hush(114).tobytes(), [], []
    with _listening(args) as listener:
        (reader := threading.Thread(target=answers.extend, args=[listener.stdout])).start()
        for _ in range(10):
            for sound in sounds:
                listener.stdin.write(sound.tobytes() + hush)
            megabytes.append(_usage(listener)[1])
        listener.stdin.close()
        reader.join()
    note(
        "`listen`, ten hours of 8 channels",
        f"{len(answers)} answers; MB after each hour: {' '.join(f'{mb:.0f}' for mb in megabytes)}",
    )


def more_training(args, folder):
    hours = {every: as_wav(args.speech, folder / f"wav{every}", every) / 3600 for every in (10, 1)}
    for preset, every in [("quick", 10), ("quick", 1), ("default", 10)]:
        cache, model = (folder / f"{kind}-{preset}{every}" for kind in ("cache", "model"))
        options = ["--preset", preset, "--jobs", "1", "--cache", cache, "-o", model]
        elapsed, megabytes = process(*FARFIELD, "train", folder / f"wav{every}", *options)
        disk = sum(path.stat().st_size for path in cache.iterdir()) / 1e6
        note(
            f"`train --preset {preset}`, {hours[every]:.1f} hours",
            f"{elapsed:.0f} s, {megabytes:.0f} MB, {disk:.0f} MB of checkpoints",
        )


def first_run(args, folder):
    code = f"import os; os.environ['NUMBA_CACHE_DIR'] = {str(folder)!r}; import farfield.__main__"
    cold, warm = (
        process(sys.executable, "-c", code, "room", "response", "-o", folder / "r.wav")[0]
        for _ in "12"
    )
    note("`room response`, which compiles on its first run", f"{cold:.1f} s, then {warm:.1f} s")
