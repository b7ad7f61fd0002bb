"""WPE and the whole of `identify`, on 8 channels of the evaluation set."""

import sys
from functools import partial

import numpy as np
from nara_wpe import wpe as nara
from timing import FARFIELD, process, row, seconds

import farfield
from farfield.audio import Stft
from farfield.frontend import wpe


def run(args, folder):
    clip, array = sorted((args.set / "noisy").iterdir())[0], args.set / "array.txt"
    spectra = Stft(512, 128).forward(farfield.Recording.open(clip).read())
    exact = nara.wpe_v8(spectra.astype(complex))
    gap = np.linalg.norm(wpe(spectra) - exact) / np.linalg.norm(exact)
    check = f"{20 * np.log10(gap):.0f} dB apart"
    ours, job = seconds(partial(wpe, spectra)), "WPE on 6 s, 10 taps, 3 rounds"
    row(job, "nara_wpe's `wpe`", seconds(partial(nara.wpe, spectra), 2), ours)
    theirs = seconds(partial(nara.wpe_v8, spectra))
    row(job, "nara_wpe's fastest, `wpe_v8`", theirs, ours, check)

    recognizer = farfield.Recognizer(gallery=folder / "gallery", array=array)
    for path in sorted((args.set / "enroll").iterdir())[:10]:
        recognizer.enroll(path.stem, path)
    row(
        "`identify` with `auto`, warm",
        "`wpe_v8` alone",
        theirs,
        seconds(partial(recognizer.identify, clip)),
    )
    theirs = min(process(sys.executable, "-c", "import scipy.signal") for _ in range(5))[0]
    for name in ("delay-and-sum", "auto"):
        options = ["--gallery", folder / "gallery", "--array", array, "--front-end", name]
        ours, megabytes = min(process(*FARFIELD, "identify", clip, *options) for _ in range(5))
        row(
            f"`identify` with `{name}`, as a process",
            "`import scipy.signal`",
            theirs,
            ours,
            f"{megabytes:.0f} MB",
        )
