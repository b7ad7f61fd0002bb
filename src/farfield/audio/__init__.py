"""Recordings, read in blocks, and their short-time spectra."""

from farfield.audio.recording import Recording, RecordingLike, resample, write_audio
from farfield.audio.stft import Stft

__all__ = ["Recording", "RecordingLike", "Stft", "resample", "write_audio"]
