"""The ways in which training may hear a piece of speech. Nothing here is written to disk."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farfield.audio import Recording, resample
from farfield.errors import FarfieldError, listed
from farfield.frontend import RATE, FrontEnd
from farfield.geometry import MicArray
from farfield.rooms import (
    ROOMS,
    at_level,
    coloured,
    diffuse_noise,
    excerpt,
    make_scene,
    mix,
    play,
    random_array,
    random_noise,
)
from farfield.types import Real

Rng = np.random.Generator
SETTINGS = ("clean", "telephone", "near", "rooms", "noise", "babble", "rival", *ROOMS)
_ONE_MIC = MicArray(np.zeros((1, 3)))


@dataclass(frozen=True)
class View:
    """One copy of the corpus, written `SETTING[:FRONT_END][*SHARE]`.

    Attributes:
        setting: One of `SETTINGS`; docs/training.md describes them.
        front_end: If given, an array hears the room through it. Otherwise one microphone does.
        share: How much of the corpus the copy covers.
    """

    setting: str
    front_end: FrontEnd | None = None
    share: float = 1.0

    @classmethod
    def parse(cls, text: str) -> "View":
        name, _, share = text.strip().partition("*")
        setting, _, front_end = name.partition(":")
        if setting not in SETTINGS:
            raise FarfieldError(f"no view '{setting}'; choose among {listed(SETTINGS)}")
        if share and not (share.replace(".", "", 1).isdecimal() and 0 < float(share) <= 100):
            raise FarfieldError(f"in the view '{text}', a number above 0 must follow the *")
        if front_end and setting in ("clean", "telephone", "near"):
            raise FarfieldError(f"the view '{setting}' has one channel, so it takes no front end")
        return cls(setting, FrontEnd.parse(front_end) if front_end else None, float(share or 1))

    def hear(self, speech: Real, others: Sequence[Real], rng: Rng) -> Real:
        """(samples,) speech in this view. `others` is speech by other people."""
        if self.setting == "clean":
            return speech
        if self.setting == "near":
            return _near(speech, rng)
        if self.setting == "telephone":
            return _telephone(_near(speech, rng) if rng.random() < 0.3 else speech, rng)

        if self.setting in ROOMS:
            scene, array = make_scene(self.setting, None, rng), None
            responses = scene.responses(RATE)[0]
            talker = heard = play(speech, responses if self.front_end else rng.choice(responses, 1))
        else:
            array = random_array(rng) if self.front_end else _ONE_MIC
            second = self._second_source(len(speech), others, rng)
            scene = make_scene("random", array, rng, sources=1 + len(second))
            own, *theirs = scene.responses(RATE)
            talker = play(coloured(speech, RATE, rng, spread_db=2), own)
            sounds = [(play(sound, path), db) for (sound, db), path in zip(second, theirs)]
            sounds.append((diffuse_noise(scene.mics, len(speech), RATE, rng), rng.uniform(12, 35)))
            heard = mix(talker, sounds)
        if self.front_end is None:
            return heard[0]
        return _closest_voice(self.front_end, heard, array, talker[0])

    def _second_source(
        self, length: int, others: Sequence[Real], rng: Rng
    ) -> list[tuple[Real, float]]:
        """What else sounds in the room, and how far below the talker. An array can take more."""
        relief_db = 8 if self.front_end else 0
        if self.setting == "noise":
            return [(random_noise(length, RATE, rng), rng.uniform(2, 16) - relief_db)]
        if self.setting == "rooms" or not others:
            return []
        voices = rng.integers(
            len(others), size=1 if self.setting == "rival" else rng.integers(3, 7)
        )
        talk = sum(at_level(excerpt(others[voice], length, rng), np.ones(1), 0) for voice in voices)
        return [(np.asarray(talk), rng.uniform(6, 16) - relief_db)]


def _near(speech: Real, rng: Rng) -> Real:
    """Another microphone, close by or behind a beam: its own colour, a little room, some noise."""
    response = make_scene("random", _ONE_MIC, rng, rt60_s=rng.uniform(0.2, 0.5)).responses(RATE)[0]
    direct = int(np.argmax(abs(response[0]) > abs(response).max() / 2))
    response[:, direct + 16 :] *= rng.uniform(0, 0.6)
    heard = coloured(play(speech, response)[0], RATE, rng, spread_db=3)
    return mix(heard, [(random_noise(len(speech), RATE, rng), rng.uniform(12, 40))])


def _telephone(speech: Real, rng: Rng) -> Real:
    """At 8 kHz in μ-law, and half the time only from 300 to 3400 Hz."""
    narrow = resample(speech, RATE, 8000)
    if rng.random() < 0.5:
        hertz = np.fft.rfftfreq(len(narrow), 1 / 8000)
        passed = np.interp(hertz, [100, 300, 3400, 3800], [0.01, 1, 1, 0.01])
        narrow = np.fft.irfft(np.fft.rfft(narrow) * passed, len(narrow))
    narrow = narrow / (abs(narrow).max() + 1e-9) * rng.uniform(0.2, 1)
    code = np.rint(np.log1p(255 * abs(narrow)) / np.log(256) * 127) / 127
    return resample((np.sign(narrow) * (256**code - 1) / 255).astype(np.float32), 8000, RATE)


def _closest_voice(front_end: FrontEnd, heard: Real, array: MicArray | None, talker: Real) -> Real:
    """Of the front end's voices, the one whose loudness rises and falls with the talker's."""

    def contour(signal: Real) -> Real:
        frames = signal[: len(signal) // 512 * 512].reshape(-1, 512)
        level = frames.std(axis=1)
        return (level - level.mean()) / (level.std() + 1e-20)

    stretch = next(front_end.hear(Recording.open(heard, RATE), array, warn=False))
    signals = [voice.signal for voice in stretch.voices] or [heard[0]]
    return max(signals, key=lambda signal: contour(signal) @ contour(talker[: len(signal)]))
