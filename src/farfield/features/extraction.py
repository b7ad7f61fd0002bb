"""The whole way from a signal to a model's input frames."""

from dataclasses import dataclass

import numpy as np

from farfield.audio import resample
from farfield.features.cepstra import MelSettings, cepstra, mel_power, with_deltas
from farfield.features.normalization import sliding_normalize
from farfield.features.speech import DETECTOR_MEL, Speech
from farfield.types import Real


@dataclass(frozen=True)
class FeatureSettings:
    """What a model was trained on. It travels with the model.

    Attributes:
        cepstra: How many MFCC, c0 included.
        deltas: 1 adds their slopes, 2 the slopes of those too.
        window_frames: The span of speech frames over which the mean is removed.
        floor_db: Bands are held no further than this below the mean power of the speech.
    """

    mel: MelSettings = MelSettings(rate=16_000, bands=40, high_hz=-400)  # noqa: RUF009 - frozen
    cepstra: int = 30
    deltas: int = 1
    window_frames: int = 600
    floor_db: float = 30

    @property
    def dims(self) -> int:
        return self.cepstra * (self.deltas + 1)

    def extract(self, signal: Real, speech: Speech) -> Real:
        """(frames, dims) features of the speech in a (samples,) signal at 16 kHz."""
        power = mel_power(resample(signal, DETECTOR_MEL.rate, self.mel.rate), self.mel)
        spoken = speech.presence_at(self.mel.times_s(len(power))) > 0.5
        if not power[spoken].any():
            return np.zeros((0, self.dims), np.float32)
        logs = np.log(power / power[spoken].mean() + np.float32(10 ** (-self.floor_db / 10)))
        features = with_deltas(cepstra(logs, self.cepstra), self.deltas)[spoken]
        return sliding_normalize(features, self.window_frames)
