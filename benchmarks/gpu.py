"""Embedding a corpus with a network on a GPU, beside the same command with the GPU hidden."""

import numpy as np
import onnxruntime
from timing import FARFIELD, note, process, row

from farfield.corpora import Embeddings
from farfield.speakers.projection import unit_length


def run(args, folder):
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        return note("CAM++ on a GPU", "not run: onnxruntime offers none")
    for jobs in ("1", "4"):
        command = [*FARFIELD, "embed", args.speech, "--model", args.network, "--jobs", jobs, "-o"]
        outputs = [folder / f"{kind}{jobs}.npz" for kind in ("cpu", "gpu")]
        hidden = process("env", "CUDA_VISIBLE_DEVICES=", *command, outputs[0])[0]
        shown = process(*command, outputs[1])[0]
        cosines = np.vecdot(*(unit_length(Embeddings.load(path).vectors) for path in outputs))
        job = f"CAM++ on a GPU, {len(cosines)} files, `--jobs {jobs}`"
        row(job, "The CPU", hidden, shown, f"cosine ≥ {cosines.min():.5f}")
