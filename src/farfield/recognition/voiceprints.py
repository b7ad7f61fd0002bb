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
from farfield.recognition.embedders import Embedder, FrameEmbedder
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
            if voice.views:
                channels, weights, views = zip(*voice.views)
                each = [embedder.embed(view.signal, view.speech) for view in views]
                embedding = embedder.combine(each, weights, channels)
            else:
                embedding = embedder.embed(voice.signal, voice.speech)
        return cls(embedding, voice.speech.seconds, voice.bearing)

    def joined(self, other: "Voiceprint", embedder: Embedder) -> "Voiceprint":
        seconds = self.speech_s, other.speech_s
        embedding = embedder.combine([self.embedding, other.embedding], seconds)
        return Voiceprint(embedding, sum(seconds), self.bearing or other.bearing)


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
        self.speech_s = 0.0

    def heard(self, name: str) -> Heard:
        enough = [talker for talker in self.talkers if talker.speech_s >= MIN_SPEECH_S]
        return Heard(name, enough, self.speech_s)

    def add(self, voices: Sequence[Voice]) -> list[int | None]:
        """Join each voice to the talker it sounds most like, one to one. Returns their places."""
        self.speech_s += max(voice.speech.seconds for voice in voices)
        places: list[int | None] = [None] * len(voices)
        waiting = {
            index: Voiceprint.of(voice, self.embedder)
            for index, voice in enumerate(voices)
            if voice.speech.seconds >= _MIN_PIECE_S
        }
        pairs = [
            (-self.embedder.likeness(talker.embedding, new.embedding), place, index)
            for place, talker in enumerate(self.talkers)
            for index, new in waiting.items()
        ]
        for _, place, index in sorted(pairs):
            if index in waiting and place not in places:
                self.talkers[place] = self.talkers[place].joined(waiting.pop(index), self.embedder)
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
    lineup = Lineup(embedder)
    for stretch in stretches:
        lineup.add(stretch.voices)
    return lineup.heard(name)


def too_little_speech(recording: str, seconds: float) -> FarfieldError:
    return FarfieldError(
        f"{recording} has {seconds:.1f} s of speech; enrolment needs {MIN_ENROLMENT_S:g} s, "
        "and does best with 20 s"
    )


def main_talker(heard: Heard, embedder: Embedder) -> Voiceprint:
    """The most prominent talker; zeros if there is none."""
    if heard.talkers:
        return heard.talkers[0]
    frames = isinstance(embedder, FrameEmbedder)
    return Voiceprint(embedder.restored(np.zeros(0 if frames else embedder.dims, np.float32)), 0.0)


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
