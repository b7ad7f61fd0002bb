"""Writing audio, whole or not at all. WAV holds floats, and FLAC 24 bits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from farfield.errors import FarfieldError
from farfield.files import replacing
from farfield.types import PathLike, Real

_SUBTYPES = {"WAV": "FLOAT", "FLAC": "PCM_24"}


@contextmanager
def audio_writer(path: PathLike, rate: int, channels: int) -> Iterator[Callable[[Real], None]]:
    """A function that appends (channels, samples) to a file in the format of its suffix."""
    kind = Path(path).suffix[1:].upper()
    if kind not in _SUBTYPES:
        raise FarfieldError(f"{path}: name the output .wav or .flac")
    if kind == "FLAC" and channels > 8:
        raise FarfieldError(f"{path}: FLAC holds 8 channels, not {channels}; name it .wav")
    with replacing(path) as draft:
        try:
            with soundfile.SoundFile(draft, "w", rate, channels, _SUBTYPES[kind]) as file:
                yield lambda samples: file.write(samples.T)
        except soundfile.LibsndfileError as error:
            raise FarfieldError(f"cannot write {path}: {error.error_string}") from error


def write_audio(path: PathLike, samples: Real, rate: int) -> None:
    with audio_writer(path, rate, len(np.atleast_2d(samples))) as write:
        write(samples)
