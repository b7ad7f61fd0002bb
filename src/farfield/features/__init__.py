"""From a signal to the frames that speaker models see."""

from farfield.features.cepstra import MelSettings, log_mel, mfcc, with_deltas
from farfield.features.extraction import FeatureSettings
from farfield.features.normalization import sliding_normalize
from farfield.features.speech import Speech, detect_speech

__all__ = [
    "FeatureSettings",
    "MelSettings",
    "Speech",
    "detect_speech",
    "log_mel",
    "mfcc",
    "sliding_normalize",
    "with_deltas",
]
