"""What an impulse response says about a room, after ISO 3382-1 and IEC 60268-16."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from farfield.errors import FarfieldError
from farfield.rooms.decay import Decay
from farfield.types import Real

MAX_RESPONSE_S = 120
OCTAVES_HZ = (63, 125, 250, 500, 1000, 2000, 4000, 8000)
_STI_MODULATIONS_HZ = (0.63, 0.8, 1, 1.25, 1.6, 2, 2.5, 3.15, 4, 5, 6.3, 8, 10, 12.5)
# Male speech, from 125 Hz to 8 kHz: each octave's weight, and what neighbours have in common.
_STI_WEIGHTS = np.array([0.085, 0.127, 0.230, 0.233, 0.309, 0.224, 0.173])
_STI_REDUNDANCY = np.array([0.085, 0.078, 0.065, 0.011, 0.047, 0.095])
_RASTI_MODULATIONS_HZ = {500: (1, 2, 4, 8), 2000: (0.7, 1.4, 2.8, 5.6, 11.2)}
_RASTI_CLASSES = {"bad": 0.30, "poor": 0.45, "fair": 0.60, "good": 0.75, "excellent": np.inf}


@dataclass(frozen=True)
class BandParameters:
    """Decay times and energy ratios. None where the decay is too short to give one."""

    t20_s: float | None
    t30_s: float | None
    edt_s: float | None
    c50_db: float | None
    c80_db: float | None
    d50: float | None


@dataclass(frozen=True)
class RoomParameters(BandParameters):
    """The broadband values, speech intelligibility, and the values by octave centre in Hz."""

    sti: float | None
    rasti: float | None
    rasti_class: str | None
    decay_range_db: float
    bands: dict[int, BandParameters]


def measure_response(response: Real, rate: int) -> RoomParameters:
    """The parameters of one (samples,) impulse response."""
    response = np.asarray(response, float)
    if response.ndim != 1 or not response.any():
        raise FarfieldError("an impulse response is one channel of samples that are not all zero")
    onset = _onset(response**2)
    whole = Decay.of(response[onset:] ** 2, rate)
    decays = {}
    for centre in OCTAVES_HZ:
        if centre <= rate / 2:
            energy = _octave(response, centre, rate) ** 2
            # A filter delays its band, so each has its own onset, though never an earlier one.
            start = onset + _onset(energy[onset:][: round(4 * rate / centre)])
            decays[centre] = Decay.of(energy[start:], rate)

    def usable(centres: Iterable[int]) -> bool:
        return all(c in decays and decays[c].range_db >= 20 for c in centres)

    rasti = _rasti(decays, rate) if usable(_RASTI_MODULATIONS_HZ) else None
    verbal = None if rasti is None else next(k for k, top in _RASTI_CLASSES.items() if rasti < top)
    return RoomParameters(
        **vars(_band_parameters(whole, rate)),
        sti=_sti(decays, rate) if usable(OCTAVES_HZ[1:]) else None,
        rasti=rasti,
        rasti_class=verbal,
        decay_range_db=whole.range_db,
        bands={centre: _band_parameters(decay, rate) for centre, decay in decays.items()},
    )


def _onset(energy: Real) -> int:
    """The first sample within 20 dB of the peak."""
    return int(np.argmax(energy >= energy.max() / 100))


def _octave(response: Real, centre_hz: float, rate: int) -> Real:
    from scipy.signal import butter, sosfilt

    low, high = centre_hz / np.sqrt(2), centre_hz * np.sqrt(2)
    edges, kind = ([low, high], "bandpass") if high < rate / 2 else (low, "highpass")
    heard = response[: np.flatnonzero(response)[-1] + 1]
    return sosfilt(butter(4, edges, kind, fs=rate, output="sos"), heard)


def _band_parameters(decay: Decay, rate: int) -> BandParameters:
    def share(seconds: float) -> float:
        return decay.early_share(round(seconds * rate)) if decay.range_db >= 20 else np.nan

    def clarity_db(seconds: float) -> float:
        reaches = len(decay.energy) > seconds * rate
        early = share(seconds)
        return 10 * np.log10(early / (1 - early)) if reaches and 0 < early < 1 else np.nan

    values = [
        decay.time_s(rate, -5, -25),
        decay.time_s(rate, -5, -35),
        decay.time_s(rate, 0, -10),
        clarity_db(0.05),
        clarity_db(0.08),
        min(share(0.05), 1),
    ]
    return BandParameters(*(float(value) if np.isfinite(value) else None for value in values))


def _transmission(decay: Decay, modulations_hz: tuple[float, ...], rate: int) -> Real:
    """For each modulation, from 0 to 1, how well the room keeps it (Schroeder's formula)."""
    step = max(rate // 1000, 1)
    energy = np.add.reduceat(decay.energy, np.arange(0, len(decay.energy), step))
    waves = np.exp(-2j * np.pi * np.outer(modulations_hz, np.arange(len(energy)) * step / rate))
    kept = np.clip(abs(waves @ energy) / (energy.sum() + decay.beyond), 1e-6, 1 - 1e-6)
    return (np.clip(10 * np.log10(kept / (1 - kept)), -15, 15) + 15) / 30


def _sti(decays: dict[int, Decay], rate: int) -> float:
    index = np.array(
        [_transmission(decays[c], _STI_MODULATIONS_HZ, rate).mean() for c in OCTAVES_HZ[1:]]
    )
    return float(_STI_WEIGHTS @ index - _STI_REDUNDANCY @ np.sqrt(index[:-1] * index[1:]))


def _rasti(decays: dict[int, Decay], rate: int) -> float:
    indices = [_transmission(decays[c], hz, rate) for c, hz in _RASTI_MODULATIONS_HZ.items()]
    return float(np.concatenate(indices).mean())
