"""Where samples come from: a sound file, the sound track of another file, or memory."""

import mmap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Protocol

import numpy as np
import soundfile

from farfield.errors import FarfieldError, optional
from farfield.types import PathLike, Real

MAX_CHANNELS = 256
MIN_RATE, MAX_RATE = 1_000, 768_000
BLOCK = 1 << 16
CONTAINER_SUFFIXES = {".m4a", ".mp4", ".aac", ".mov", ".mkv", ".webm", ".avi", ".wma", ".3gp"}
AUDIO_SUFFIXES = {
    *CONTAINER_SUFFIXES,
    *(".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".nist", ".wv1"),
    *(".aif", ".aiff", ".au", ".caf", ".w64", ".rf64"),
}


class Source(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def rate(self) -> int: ...
    @property
    def channels(self) -> int: ...
    @property
    def frames(self) -> int: ...

    def blocks(self, start: int) -> Iterator[Real]:
        """(channels, samples) float32 pieces of any length, from sample `start` on."""


@dataclass(frozen=True)
class SoundFile:
    name: str
    rate: int
    channels: int
    frames: int
    unfinished: bool = False

    def blocks(self, start: int) -> Iterator[Real]:
        position = start
        try:
            with soundfile.SoundFile(
                _open_ended(self.name) if self.unfinished else self.name
            ) as file:
                if start and file.seekable():
                    file.seek(start)
                elif start:
                    for done in range(0, start, BLOCK):
                        file.read(min(BLOCK, start - done))
                while len(block := file.read(BLOCK, dtype="float32", always_2d=True)):
                    position += len(block)
                    yield block.T
        except soundfile.LibsndfileError as error:
            raise FarfieldError(
                f"{self.name}: damaged before {(position + BLOCK) / self.rate:.1f} s "
                f"({error.error_string})"
            ) from error


@dataclass(frozen=True)
class SoundTrack:
    """The first audio stream of a file that only FFmpeg reads."""

    name: str
    rate: int
    channels: int
    frames: int

    @classmethod
    def open(cls, path: Path) -> "SoundTrack":
        av = optional("av", extra="video", purpose=f"reading {path}")
        try:
            with path.open("rb") as file, av.open(file) as container:
                if not container.streams.audio:
                    raise FarfieldError(f"{path}: has no sound track")
                if (first := next(container.decode(audio=0), None)) is None:
                    raise FarfieldError(f"{path}: holds no samples")
                frames = round((container.duration or 0) / av.time_base * first.sample_rate)
                if not frames:  # a browser's recording never says how long it is
                    frames = first.samples + sum(each.samples for each in container.decode(audio=0))
                return cls(str(path), first.sample_rate, first.layout.nb_channels, frames)
        except av.FFmpegError as error:
            raise FarfieldError(f"{path}: not audio that can be read ({error.strerror})") from error

    def blocks(self, start: int) -> Iterator[Real]:
        import av

        to_float = av.AudioResampler(format="flt")
        try:
            with Path(self.name).open("rb") as file, av.open(file, "r") as container:
                for frame in container.decode(audio=0):
                    for converted in to_float.resample(frame):
                        block = converted.to_ndarray().reshape(-1, self.channels).T
                        yield block[:, start:]
                        start = max(start - block.shape[1], 0)
        except av.FFmpegError as error:
            raise FarfieldError(f"{self.name}: damaged ({error.strerror})") from error
        except ValueError as error:
            raise FarfieldError(f"{self.name}: its rate or its channels change midway") from error


@dataclass(frozen=True, eq=False)
class Samples:
    name: str
    rate: int
    samples: Real = field(repr=False)

    @classmethod
    def of(cls, samples: Real, rate: int, name: str) -> "Samples":
        """Samples as a program holds them: floats, or integers at full scale."""
        if samples.ndim not in (1, 2) or samples.dtype.kind not in "fi":
            raise FarfieldError(
                f"{name}: audio is (channels, samples) or (samples,) of floats or signed "
                f"integers, not {samples.shape} of {samples.dtype}"
            )
        samples = np.atleast_2d(samples)
        if len(samples) > MAX_CHANNELS >= samples.shape[1]:
            samples = samples.T  # so many rows can only be time
        scale = 2.0 ** (1 - 8 * samples.itemsize) if samples.dtype.kind == "i" else 1
        floats = samples.astype(np.float32, copy=False)
        return cls(name, rate, floats if scale == 1 else floats * np.float32(scale))

    @classmethod
    def decode(cls, data: bytes, name: str) -> "Samples":
        try:
            samples, rate = soundfile.read(BytesIO(data), dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise FarfieldError(f"{name}: not audio that can be read") from error
        return cls(name, rate, samples.T)

    @property
    def channels(self) -> int:
        return len(self.samples)

    @property
    def frames(self) -> int:
        return self.samples.shape[1]

    def blocks(self, start: int) -> Iterator[Real]:
        for first in range(start, self.frames, 8 * BLOCK):
            yield self.samples[:, first : first + 8 * BLOCK]


def open_file(name: PathLike) -> Source:
    path = Path(name)
    try:
        size = path.stat().st_size
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "not a file's name"
        raise FarfieldError(f"{path}: {reason.lower()}") from error
    if path.is_dir():
        raise FarfieldError(
            f"{path} is a folder: give {path}/* for several recordings, or the same in quotes for "
            "the channels of one"
        )
    if not path.is_file():
        return Samples.decode(path.read_bytes(), str(path))  # a pipe can be read only once
    if size == 0:
        raise FarfieldError(f"{path}: the file is empty")
    if path.suffix.lower() in CONTAINER_SUFFIXES:
        return SoundTrack.open(path)
    try:
        info = soundfile.info(path)
    except (soundfile.LibsndfileError, TypeError) as error:
        reason = getattr(error, "error_string", "no header").rstrip(".")
        raise FarfieldError(f"{path}: not audio that can be read ({reason})") from error
    unfinished = info.frames == 0 and info.format in ("WAV", "WAVEX")
    frames = soundfile.info(_open_ended(path)).frames if unfinished else info.frames
    return SoundFile(str(path), info.samplerate, info.channels, frames, unfinished)


def _open_ended(path: PathLike) -> mmap.mmap:
    """A WAV whose recorder never wrote its length, seen as one that runs to the file's end."""
    with Path(path).open("rb") as file:
        view = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    if (place := view.find(b"data\0\0\0\0")) >= 0:
        view[place + 4 : place + 8] = min(len(view) - place - 8, 2**32 - 1).to_bytes(4, "little")
    return view


def regroup(blocks: Iterable[Real], size: int) -> Iterator[Real]:
    """The same (channels, samples) stream in pieces of `size`; the last may be shorter."""
    held: list[Real] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += block.shape[1]
        if count >= size:
            joined = np.concatenate(held, axis=1) if len(held) > 1 else block
            whole = count - count % size
            for start in range(0, whole, size):
                yield joined[:, start : start + size]
            held, count = [joined[:, whole:]], count - whole
    if count:
        yield np.concatenate(held, axis=1)
