"""The one way from a recording to its talkers' embeddings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from farfield.audio import Recording
from farfield.corpora.corpus import Utterance, check_readable
from farfield.errors import FarfieldError
from farfield.frontend import FrontEnd, Stretch, Voice
from farfield.geometry import MicArray
from farfield.localization import Bearing
from farfield.recognition.embedders import Embedder
from farfield.speakers.projection import unit_length
from farfield.types import Real
from farfield.workers import Workers, batched, one_thread

MIN_SPEECH_S = 0.7
MIN_ENROLMENT_S = 2.0
_MIN_PIECE_S = 0.2


@dataclass(frozen=True, eq=False)
class Voiceprint:
    """A talker's (dims,) embedding, the speech behind it, and where they spoke from."""

    embedding: Real
    speech_s: float
    bearing: Bearing | None = None

    @classmethod
    def of(cls, voice: Voice, embedder: Embedder) -> "Voiceprint":
        with one_thread():
            embedding = embedder.embed(voice.signal, voice.speech)
        return cls(embedding, voice.speech.seconds, voice.bearing)

    def __add__(self, other: "Voiceprint") -> "Voiceprint":
        seconds = self.speech_s + other.speech_s
        embedding = (self.speech_s * self.embedding + other.speech_s * other.embedding) / seconds
        return Voiceprint(embedding, seconds, self.bearing or other.bearing)


@dataclass(frozen=True, eq=False)
class Heard:
    """The talkers of a recording, the most prominent first; none if it has too little speech."""

    recording: str
    talkers: list[Voiceprint]
    speech_s: float


class Lineup:
    """The talkers of a recording so far: as many as its busiest stretch had."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self.talkers: list[Voiceprint] = []

    def add(self, voices: Sequence[Voice]) -> list[int | None]:
        """Join each voice to the talker it sounds most like, one to one. Returns their places."""
        places: list[int | None] = [None] * len(voices)
        waiting = {
            index: Voiceprint.of(voice, self.embedder)
            for index, voice in enumerate(voices)
            if voice.speech.seconds >= _MIN_PIECE_S
        }
        pairs = [
            (-unit_length(talker.embedding) @ unit_length(new.embedding), place, index)
            for place, talker in enumerate(self.talkers)
            for index, new in waiting.items()
        ]
        for _, place, index in sorted(pairs):
            if index in waiting and place not in places:
                self.talkers[place] += waiting.pop(index)
                places[index] = place
        for index, new in waiting.items():
            places[index] = len(self.talkers)
            self.talkers.append(new)
        return places


def hear(
    recording: Recording, embedder: Embedder, front_end: FrontEnd, array: MicArray | None = None
) -> Heard:
    """Embed each talker."""
    return heard_in(recording.name, front_end.hear(recording, array), embedder)


def heard_in(name: str, stretches: Iterable[Stretch], embedder: Embedder) -> Heard:
    lineup, speech_s = Lineup(embedder), 0.0
    for stretch in stretches:
        speech_s += max(voice.speech.seconds for voice in stretch.voices)
        lineup.add(stretch.voices)
    talkers = [talker for talker in lineup.talkers if talker.speech_s >= MIN_SPEECH_S]
    return Heard(name, talkers, speech_s)


def too_little_speech(recording: str, seconds: float) -> FarfieldError:
    return FarfieldError(
        f"{recording} has {seconds:.1f} s of speech; enrolment needs {MIN_ENROLMENT_S:g} s, "
        "and does best with 20 s"
    )


def main_talker(heard: Heard, dims: int) -> Voiceprint:
    """The most prominent talker; zeros if there is none."""
    return heard.talkers[0] if heard.talkers else Voiceprint(np.zeros(dims, np.float32), 0.0)


def the_one_talker(heard: Heard) -> Voiceprint:
    """The voice to enrol, or an error if there is none or it is unclear whose is meant."""
    if not heard.talkers:
        raise too_little_speech(heard.recording, heard.speech_s)
    first, *others = sorted(heard.talkers, key=lambda talker: -talker.speech_s)
    if others and others[0].speech_s > first.speech_s / 4:
        raise FarfieldError(
            f"{heard.recording} has {len(heard.talkers)} talkers, so it is unclear whose voice is "
            "meant: enrol from a part with one (--start, --end), or aim a beam, as in "
            "--front-end mvdr@AZIMUTH"
        )
    return first


def _hear_batch(
    embedder: Embedder, front_end: FrontEnd, array: MicArray | None, batch: Sequence[Utterance]
) -> list[Heard]:
    return [hear(utterance.recording(), embedder, front_end, array) for utterance in batch]


def hear_all(
    utterances: Sequence[Utterance],
    embedder: Embedder,
    front_end: FrontEnd,
    array: MicArray | None,
    workers: Workers,
    label: str = "Embedding",
) -> list[Heard]:
    """`hear` for each utterance. Files that do not open are all reported before any work."""
    check_readable(utterances)
    task = partial(_hear_batch, embedder, front_end, array)
    return [each for done in workers.map(task, batched(utterances, 12), label) for each in done]
