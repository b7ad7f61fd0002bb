"""A corpus: utterances with their speakers, and the names by which lists refer to them."""

import posixpath
import subprocess
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from farfield.audio import Recording
from farfield.audio.sources import AUDIO_SUFFIXES, Samples, Source, open_file
from farfield.errors import FarfieldError, listed
from farfield.types import PathLike

OVERSHOOT_S = 0.5


@dataclass(frozen=True)
class Utterance:
    """A stretch of a recording.

    Attributes:
        locations: Files side by side. One that ends in `|` is a shell command that prints audio.
        speaker: None if the corpus does not say.
        session: Utterances of one session share a room and a microphone.
    """

    id: str
    locations: tuple[str, ...]
    speaker: str | None = None
    session: str = ""
    start_s: float = 0.0
    end_s: float | None = None
    channels: tuple[int, ...] | None = None

    def recording(self) -> Recording:
        first, *others = self.locations
        if others or first.endswith("|"):
            whole = Recording.of([_source(location) for location in self.locations], self.id)
        else:
            whole = Recording.open(first)
        if self.end_s is not None and self.end_s > whole.duration_s + OVERSHOOT_S:
            raise FarfieldError(
                f"{self.id} ends at {self.end_s:g} s, but {first} lasts {whole.duration_s:.2f} s"
            )
        channels = self.channels if whole.total_channels > 1 else None
        return whole.part(channels=channels, start_s=self.start_s, end_s=self.end_s)


def _source(location: str) -> Source:
    if not location.endswith("|"):
        return open_file(location)
    done = subprocess.run(location[:-1], shell=True, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise FarfieldError(f"'{location}' failed: {done.stderr.decode(errors='replace').strip()}")
    return Samples.decode(done.stdout, location)


@dataclass(frozen=True)
class Corpus:
    name: str
    utterances: Sequence[Utterance]

    def __post_init__(self) -> None:
        if not self.utterances:
            raise FarfieldError(f"{self.name}: no recordings found")
        if twice := [name for name, count in Counter(self.ids).items() if count > 1]:
            raise FarfieldError(
                f"{self.name}: more than one recording is called {listed(twice[:5])}"
            )

    @property
    def ids(self) -> list[str]:
        return [utterance.id for utterance in self.utterances]

    @property
    def speakers(self) -> list[str]:
        """One an utterance. An utterance without a label is its own speaker."""
        return [utterance.speaker or utterance.id for utterance in self.utterances]

    @property
    def paths(self) -> list[PathLike]:
        """Every file that it was read from, or reads."""
        tables = [posixpath.join(self.name, name) for name in ("wav.scp", "utt2spk", "segments")]
        return [
            self.name,
            *tables,
            *{place for each in self.utterances for place in each.locations},
        ]

    def with_channels(self, channels: Sequence[int] | None) -> "Corpus":
        """With only some channels of every recording that has several."""
        if channels is None:
            return self
        return Corpus(self.name, [replace(u, channels=tuple(channels)) for u in self.utterances])


def look_up(
    names: Sequence[str], ids: Sequence[str], speakers: Sequence[str] = ()
) -> list[list[int]]:
    """For each name in a list, the rows that it means; none if it is unknown.

    A name is an id, with or without an audio suffix; else a speaker; else the last part of
    just one id.
    """
    by_id = {name: [row] for row, name in enumerate(ids)}
    by_speaker, by_stem = defaultdict(list), defaultdict(list)
    for row, speaker in enumerate(speakers):
        by_speaker[speaker].append(row)
    for row, name in enumerate(ids):
        by_stem[posixpath.basename(name)].append(row)

    def rows(name: str) -> list[int]:
        stem, suffix = posixpath.splitext(name.replace("\\", "/").removeprefix("./"))
        bare = stem if suffix.lower() in AUDIO_SUFFIXES else stem + suffix
        alone = by_stem.get(bare, [])
        found = by_id.get(name) or by_id.get(bare) or by_speaker.get(name)
        return found or (alone if len(alone) == 1 else [])

    return [rows(name) for name in names]


def check_readable(utterances: Sequence[Utterance]) -> None:
    """Name every file that does not open, from the headers alone."""
    problems: dict[str, None] = {}
    for utterance in utterances:
        if not any(place.endswith("|") for place in utterance.locations):
            try:
                utterance.recording()
            except FarfieldError as error:
                problems[str(error)] = None
    if problems:
        raise FarfieldError("; ".join(problems))
