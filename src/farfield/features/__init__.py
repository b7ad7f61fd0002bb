"""From a signal to the frames that speaker models see."""

from farfield.features.cepstra import MelSettings, log_mel, mfcc, with_deltas
from farfield.features.compensation import Compensation
from farfield.features.extraction import JIN_FEATURES, FeatureSettings
from farfield.features.normalization import sliding_normalize, warp
from farfield.features.speech import Speech, detect_speech

__all__ = [
    "JIN_FEATURES",
    "Compensation",
    "FeatureSettings",
    "MelSettings",
    "Speech",
    "detect_speech",
    "log_mel",
    "mfcc",
    "sliding_normalize",
    "warp",
    "with_deltas",
]
