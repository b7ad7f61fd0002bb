"""A recording: one or more sources side by side, read only when its samples are asked for."""

import glob
import logging
import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import TypeAlias

import numpy as np
import soxr

from farfield.audio.sources import (
    BLOCK,
    MAX_CHANNELS,
    MAX_RATE,
    MIN_RATE,
    Samples,
    Source,
    open_file,
    regroup,
)
from farfield.errors import FarfieldError, listed
from farfield.files import natural_order
from farfield.types import PathLike, Real

log = logging.getLogger("farfield")


@dataclass(frozen=True)
class Recording:
    """Channels of audio at one rate.

    Attributes:
        name: What results and messages call it.
        channels: The channels in use, numbered as in the whole recording.
        start, stop: The stretch in use, in samples. A stop of None is the end.
    """

    name: str
    sources: tuple[Source, ...]
    channels: tuple[int, ...]
    start: int = 0
    stop: int | None = None

    @classmethod
    def open(cls, audio: "RecordingLike", rate: int | None = None) -> "Recording":
        """A file; one file a channel as a pattern, comma list or sequence; or an array.

        An array comes with `rate`, or as an (array, rate) pair. A path that exists is always
        taken literally.
        """
        if isinstance(audio, Recording):
            return audio
        if isinstance(audio, tuple) and len(audio) == 2 and isinstance(audio[0], np.ndarray):
            return cls.open(audio[0], audio[1])
        if isinstance(audio, np.ndarray):
            if rate is None:
                raise FarfieldError("an array of samples needs its rate, as in (samples, 16000)")
            return cls.of([Samples.of(audio, int(rate), "samples")], "samples")
        if isinstance(audio, str | os.PathLike):
            name = os.fspath(audio)
            return cls.of([open_file(path) for path in _channel_files(name)], name)
        if not audio or not all(isinstance(item, str | os.PathLike) for item in audio):
            raise FarfieldError("a recording is a path, a list of paths or a NumPy array")
        names = [str(item) for item in audio]
        return cls.of([open_file(Path(name)) for name in names], ",".join(names))

    @classmethod
    def of(cls, sources: Sequence[Source], name: str) -> "Recording":
        first = sources[0]
        for source in sources:
            if not MIN_RATE <= source.rate <= MAX_RATE:
                raise FarfieldError(
                    f"{source.name}: a rate of {source.rate} Hz is outside {MIN_RATE} to {MAX_RATE}"
                )
            if len(sources) > 1 and source.channels != 1:
                raise FarfieldError(
                    f"{source.name} has {source.channels} channels, but each of the "
                    f"{len(sources)} files of a recording must have 1"
                )
            if source.rate != first.rate:
                raise FarfieldError(
                    f"{source.name} is at {source.rate} Hz but {first.name} at {first.rate} Hz: "
                    "the files of one recording share a rate"
                )
        count = sum(source.channels for source in sources)
        if not 1 <= count <= MAX_CHANNELS:
            raise FarfieldError(f"{name} has {count} channels; the limit is {MAX_CHANNELS}")
        if (shortest := min(sources, key=lambda s: s.frames)).frames < max(
            s.frames for s in sources
        ) / 2:
            log.warning(
                f"{name}: {shortest.name} is under half as long as another file. They are taken as "
                "the channels of one recording; if they are several, give them one by one"
            )
        return cls(name, tuple(sources), tuple(range(count)))

    @property
    def rate(self) -> int:
        return self.sources[0].rate

    @property
    def total_channels(self) -> int:
        """How many channels there are, in use or not."""
        return sum(source.channels for source in self.sources)

    @property
    def paths(self) -> list[str]:
        return [source.name for source in self.sources if not isinstance(source, Samples)]

    @property
    def stem(self) -> str:
        """Its file's name without the suffix; of several files, without the number too."""
        stems = [Path(source.name).stem for source in self.sources]
        if len(stems) == 1:
            return stems[0]
        shared = re.sub(r"([._-]?ch|[._-])?\d*$", "", stems[0], flags=re.IGNORECASE)
        return shared or Path(self.sources[0].name).absolute().parent.name

    @property
    def duration_s(self) -> float:
        """The length that the headers claim."""
        frames = max(source.frames for source in self.sources)
        return (min(frames, frames if self.stop is None else self.stop) - self.start) / self.rate

    def part(
        self,
        *,
        channels: Sequence[int] | None = None,
        start_s: float = 0,
        end_s: float | None = None,
    ) -> "Recording":
        """Some channels, or a stretch of time counted from this recording's start."""
        if channels is not None:
            if missing := [number for number in channels if number not in self.channels]:
                raise FarfieldError(
                    f"{self.name} has no channel {listed(missing)}; it has {listed(self.channels)}"
                )
            if len(set(channels)) < len(channels) or not len(channels):
                raise FarfieldError(f"name each channel once, not '{listed(channels)}'")
        if start_s and not 0 < start_s < self.duration_s:
            raise FarfieldError(
                f"{self.name} lasts {self.duration_s:.2f} s, so it cannot start at {start_s:g} s"
            )
        stop = self.stop
        if end_s is not None and end_s != math.inf:
            if not end_s > start_s:
                raise FarfieldError(f"the end, {end_s:g} s, must follow the start, {start_s:g} s")
            wanted = self.start + round(end_s * self.rate)
            stop = wanted if stop is None else min(stop, wanted)
        start = self.start + round(start_s * self.rate)
        chosen = self.channels if channels is None else tuple(map(int, channels))
        return replace(self, channels=chosen, start=start, stop=stop)

    def blocks(self, seconds: float, rate: int | None = None) -> Iterator[Real]:
        """(channels, samples) pieces of `seconds` each, the last one shorter, at `rate`."""
        return regroup(self._at_rate(rate), round(seconds * (rate or self.rate)))

    def read(self, rate: int | None = None) -> Real:
        """All of it as (channels, samples) float32, at its own rate or at `rate`."""
        nothing = np.zeros((len(self.channels), 0), np.float32)
        return np.ascontiguousarray(np.concatenate([nothing, *self._at_rate(rate)], axis=1))

    def _at_rate(self, rate: int | None) -> Iterator[Real]:
        if rate in (None, self.rate):
            yield from self._decoded()
            return
        stream = soxr.ResampleStream(self.rate, rate, len(self.channels))
        for block in self._decoded():
            yield stream.resample_chunk(np.ascontiguousarray(block.T)).T
        yield stream.resample_chunk(np.zeros((0, len(self.channels)), np.float32), last=True).T

    def _decoded(self) -> Iterator[Real]:
        position = self.start
        for block in _side_by_side(self.sources, self.start):
            if self.stop is not None:
                block = block[:, : self.stop - position]
            if self.channels != tuple(range(len(block))):
                block = block[list(self.channels)]
            if not np.isfinite(block).all():
                sample, row = np.argwhere(~np.isfinite(block.T))[0]
                raise FarfieldError(
                    f"{self.name}: NaN or infinity in channel {self.channels[row]} "
                    f"at {(position + sample) / self.rate:.3f} s"
                )
            yield block
            position += block.shape[1]
            if position == self.stop:
                return


RecordingLike: TypeAlias = Recording | PathLike | Sequence[PathLike] | Real | tuple[Real, int]


def _channel_files(name: str) -> list[Path]:
    if os.path.lexists(name):
        return [Path(name)]
    if matches := glob.glob(name):  # noqa: PTH207 - pathlib cannot match an absolute pattern
        return [Path(match) for match in sorted(matches, key=natural_order)]
    parts = [Path(part.strip()) for part in name.split(",") if part.strip()]
    return parts if any(map(os.path.exists, parts)) else [Path(name)]


def _side_by_side(sources: Sequence[Source], start: int) -> Iterator[Real]:
    """Blocks of all sources' channels. A file that ends early goes on as silence."""
    if len(sources) == 1:
        yield from sources[0].blocks(start)
        return
    streams = [regroup(s.blocks(start), BLOCK) if start <= s.frames else () for s in sources]
    for pieces in zip_longest(*streams, fillvalue=np.zeros((1, 0), np.float32)):
        block = np.zeros((len(pieces), max(piece.shape[1] for piece in pieces)), np.float32)
        for row, piece in zip(block, pieces):
            row[: piece.shape[1]] = piece[0]
        yield block


def resample(samples: Real, rate: float, new_rate: float) -> Real:
    """(samples,) or (channels, samples) at another rate."""
    return samples if rate == new_rate else soxr.resample(samples.T, rate, new_rate).T
