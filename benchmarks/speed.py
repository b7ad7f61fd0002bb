"""Time every stage beside its peer, on one thread, and print the table."""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

from timing import HEADER

GROUPS = {
    "kaldi": ("beside_kaldi", "run"),
    "rooms": ("rooms", "run"),
    "front-end": ("front_end", "run"),
    "network": ("networks", "run"),
    "gpu": ("gpu", "run"),
    "srp": ("stages", "srp"),
    "mixture": ("stages", "speaker_mixture"),
    "jobs-kaldi": ("whole_jobs", "beside_kaldi"),
    "jobs-others": ("whole_jobs", "beside_others"),
    "cores": ("whole_jobs", "on_two_cores"),
    "wide": ("sizes", "wide"),
    "gallery": ("sizes", "large_gallery"),
    "meetings": ("sizes", "long_meetings"),
    "live": ("sizes", "live"),
    "ten-hours": ("sizes", "ten_hours"),
    "training": ("sizes", "more_training"),
    "first-run": ("sizes", "first_run"),
    "trials": ("networks", "many_trials"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--speech", type=Path, help="a labelled folder of .opus speech")
    parser.add_argument("--set", type=Path, help="the evaluation set")
    parser.add_argument("--network", type=Path, help="3D-Speaker's CAM++ as an .onnx file")
    parser.add_argument("--every", type=int, default=1, help="thin the whole jobs' inputs")
    args = parser.parse_args()
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    os.environ.update(ORT_DISABLE_TELEMETRY="1")
    print(HEADER)
    for group in args.only:
        module, function = GROUPS[group]
        with tempfile.TemporaryDirectory() as folder:
            getattr(import_module(module), function)(args, Path(folder))
