"""Recordings, read in blocks, and their short-time spectra."""

from farfield.audio.recording import Recording, RecordingLike, resample
from farfield.audio.stft import Stft
from farfield.audio.writing import write_audio

__all__ = ["Recording", "RecordingLike", "Stft", "resample", "write_audio"]
