"""DER by pyannote.metrics, with overlap scored and a collar of 0.25 s on each side.

FOLDER holds NAME.flac with NAME.rttm; the geometry is NAME.txt, or else --array.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate

import farfield
from farfield.corpora.rttm import write_rttm


def measure(args, model, channels, scratch):
    metric, counts, seconds, elapsed = DiarizationErrorRate(collar=0.5), [], 0, 0
    for truth in sorted(args.folder.glob("*.rttm")):
        array = args.array or truth.with_suffix(".txt")
        recording = farfield.Recording.open(truth.with_suffix(".flac")).part(channels=channels)
        recognizer = farfield.Recognizer(model, gallery=scratch / "nobody", array=array)
        start = time.process_time()
        turns = recognizer.diarize(recording)
        seconds, elapsed = seconds + recording.duration_s, elapsed + time.process_time() - start
        write_rttm(scratch / "found.rttm", turns, truth.stem)
        wanted, found = (load_rttm(path)[truth.stem] for path in (truth, scratch / "found.rttm"))
        metric(wanted, found)
        counts.append(f"{len(found.labels())}/{len(wanted.labels())}")
    parts = (
        f"{kind} {metric[kind] / metric['total']:.1%}"
        for kind in ("missed detection", "false alarm", "confusion")
    )
    print(f"DER {abs(metric):.1%} ({', '.join(parts)}); speakers", *counts, end="; ")
    print(f"{seconds / elapsed:.0f} times real time on one core", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--array")
    parser.add_argument("--models", nargs="+", default=["bundled"])
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "'uem' was approximated")
    for model in args.models:
        for channels in (None, [0]):
            print(Path(model).stem, "one microphone" if channels else "array", end=": ")
            with tempfile.TemporaryDirectory() as scratch:
                measure(args, model, channels, Path(scratch))
