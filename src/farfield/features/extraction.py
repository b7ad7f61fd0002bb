"""The whole way from a signal to a model's input frames."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from farfield.audio import resample
from farfield.features.cepstra import MelSettings, cepstra, mel_power, with_deltas
from farfield.features.compensation import Compensation
from farfield.features.normalization import sliding_normalize, warp
from farfield.features.speech import DETECTOR_MEL, Speech, detect_speech
from farfield.types import Real


@dataclass(frozen=True)
class FeatureSettings:
    """What a model was trained on. It travels with the model.

    Attributes:
        cepstra: How many MFCC, c0 included.
        deltas: 1 adds their slopes, 2 the slopes of those too.
        normalization: The mean over `window_frames` of speech is removed, or that over all of it;
            or features are warped over that window, which `padded-warp` fills with zeros.
        energy_db: If given, speech is the frames at most this far below the loud ones, and not
            what the detector finds.
        floor_db: Bands are held no further than this below the mean power of the speech.
    """

    mel: MelSettings = MelSettings(rate=16_000, bands=40, high_hz=-400)  # noqa: RUF009 - frozen
    cepstra: int = 30
    deltas: int = 1
    window_frames: int = 600
    floor_db: float = 30
    normalization: Literal["sliding", "mean", "warp", "padded-warp"] = "sliding"
    compensation: Compensation | None = None
    energy_db: float | None = None

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "FeatureSettings":
        compensation = fields.get("compensation") and Compensation(**fields["compensation"])
        return replace(cls(**fields), mel=MelSettings(**fields["mel"]), compensation=compensation)

    @property
    def dims(self) -> int:
        return self.cepstra * (self.deltas + 1)

    def extract(self, signal: Real, speech: Speech | None = None) -> Real:
        """(frames, dims) features of the speech in a (samples,) signal at 16 kHz."""
        narrow = resample(signal, DETECTOR_MEL.rate, self.mel.rate)
        power = mel_power(narrow, self.mel, self.compensation)
        if self.energy_db is None or not len(power):
            speech = speech or detect_speech(signal)
            spoken = speech.presence_at(self.mel.times_s(len(power))) > 0.5
        else:
            energy = (mel_power(narrow, self.mel) if self.compensation else power).sum(axis=1)
            spoken = energy > np.quantile(energy, 0.95) * 10 ** (-self.energy_db / 10)
        if not power[spoken].any():
            return np.zeros((0, self.dims), np.float32)
        logs = np.log(power / power[spoken].mean() + np.float32(10 ** (-self.floor_db / 10)))
        features = with_deltas(cepstra(logs, self.cepstra), self.deltas)[spoken]
        if self.normalization == "sliding":
            return sliding_normalize(features, self.window_frames)
        features -= features.mean(axis=0)
        if self.normalization == "mean":
            return features
        return warp(features, self.window_frames, padded=self.normalization == "padded-warp")


# The baseline of Jin et al. They give neither their frame's length nor their energy threshold.
JIN_FEATURES = FeatureSettings(
    MelSettings(16_000, 30, frame_s=0.032, hop_s=0.016, window="hamming"),
    cepstra=13,
    deltas=0,
    window_frames=300,
    floor_db=80,
    normalization="mean",
    energy_db=25,
)
