"""Cutting a corpus into labelled examples, a shard at a time."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from farfield.audio import resample
from farfield.corpora import Corpus, Utterance
from farfield.errors import FarfieldError
from farfield.features import detect_speech
from farfield.frontend import RATE, FrontEnd, Voice
from farfield.rooms import excerpt
from farfield.training.settings import Sampling
from farfield.training.views import View
from farfield.types import Real
from farfield.workers import batched

MIN_SPEAKERS = 8
_SHARD_UTTERANCES = 64
_MIN_SPEECH_S = 0.5
# For each held-out session and view: enrolments from its first half, tests from its second.
_ENROLMENTS_S, _TESTS_S = (5, 22), (1.5, 3, 6, 6, 10)


@dataclass(frozen=True)
class Label:
    """Whose speech an example is. `enrols` marks the enrolment side of a calibration trial."""

    speaker: str
    session: str
    view: str
    speech_s: float
    enrols: bool = False


@dataclass(frozen=True)
class Shard:
    """Utterances that are read together. Its examples depend on nothing else but the seed."""

    utterances: Sequence[Utterance]
    sampling: Sampling
    held_out: bool

    @cached_property
    def _sessions(self) -> list[tuple[str, str, Real]]:
        auto = FrontEnd.parse("auto")

        def speech(group: Iterator[Utterance]) -> Real:
            stretches = (each for one in group for each in auto.hear(one.recording()))
            return np.concatenate(
                [np.zeros(0, np.float32), *(s.voices[0].signal for s in stretches)]
            )

        sessions = groupby(self.utterances, lambda one: (one.speaker or one.id, one.session))
        found = [(*key, speech(group)) for key, group in sessions]
        return [session for session in found if len(session[2]) >= RATE * _MIN_SPEECH_S]

    def examples(self, name: str) -> Iterator[tuple[Label, Voice]]:
        """The shard's speech in one view."""
        view = View.parse(name)
        rng = np.random.default_rng(
            [self.sampling.seed, zlib.crc32(f"{name} {self.utterances[0].id}".encode())]
        )
        for speaker, session, speech in self._sessions:
            others = [signal for who, _, signal in self._sessions if who != speaker]
            cut = _trial_chunks if self.held_out else self._training_chunks
            for chunk, speed, enrols in cut(speech, view.share, rng):
                signal = view.hear(chunk, others, rng)
                voice = Voice(signal, detect_speech(signal), None)
                if voice.speech.seconds >= _MIN_SPEECH_S:
                    who = speaker if speed == 1 else f"{speaker} at {speed}"
                    yield Label(who, session, name, voice.speech.seconds, enrols), voice

    def _training_chunks(
        self, speech: Real, share: float, rng: np.random.Generator
    ) -> Iterator[tuple[Real, float, bool]]:
        sampling = self.sampling
        wanted = (
            share * np.clip(len(speech) / RATE, *sampling.session_s) / np.mean(sampling.chunk_s)
        )
        for speed in sampling.speeds:
            count = int(wanted + rng.random())
            # One chunk from each equal part, so that together they cover the session.
            for part in range(count):
                length = min(round(rng.uniform(*sampling.chunk_s) * RATE), len(speech))
                start = int((part + rng.random()) / count * (len(speech) - length))
                yield resample(speech[start : start + length], RATE * speed, RATE), speed, False


def _trial_chunks(
    speech: Real, share: float, rng: np.random.Generator
) -> Iterator[tuple[Real, float, bool]]:
    for half, lengths_s in zip(np.array_split(speech, 2), (_ENROLMENTS_S, _TESTS_S)):
        for seconds in lengths_s:
            for _ in range(int(share + rng.random())):
                length = min(round(seconds * RATE), len(half))
                yield excerpt(half, length, rng), 1, lengths_s is _ENROLMENTS_S


def split_corpus(
    corpus: Corpus, sampling: Sampling, held_out: float
) -> tuple[list[Shard], list[Shard]]:
    """Shards to train on, and shards of other speakers to calibrate on.

    Speakers with several sessions are what both need most, so a quarter of them is held out.
    """
    people: dict[str, list[Utterance]] = defaultdict(list)
    for speaker, utterance in zip(corpus.speakers, corpus.utterances):
        people[speaker].append(utterance)
    if all(len(utterances) == 1 for utterances in people.values()):
        raise FarfieldError(
            f"no speaker in {corpus.name} has two recordings, so nothing shows how a voice varies: "
            "lay it out as SPEAKER/**/*.wav, or give a utt2spk"
        )
    if len(people) < MIN_SPEAKERS:
        raise FarfieldError(
            f"{corpus.name} has {len(people)} speakers; training needs {MIN_SPEAKERS}"
        )

    names = [str(name) for name in np.random.default_rng(sampling.seed).permutation(sorted(people))]
    count = int(np.clip(held_out * len(names), MIN_SPEAKERS // 2, 200))
    repeated = [name for name in names if len({u.session for u in people[name]}) > 1]
    once = [name for name in names if name not in set(repeated)]
    first = repeated[: len(repeated) // 4]
    held = set([*first, *once, *repeated[len(first) :]][:count])

    def shards(chosen: list[str], held_out: bool) -> list[Shard]:
        ordered = [u for name in chosen for u in sorted(people[name], key=lambda u: u.session)]
        return [Shard(batch, sampling, held_out) for batch in batched(ordered, _SHARD_UTTERANCES)]

    return (
        shards([name for name in names if name not in held], False),
        shards([name for name in names if name in held], True),
    )
