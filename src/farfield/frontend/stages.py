"""The stages that a front end chains. Each takes a field of two or more channels."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from farfield.errors import FarfieldError
from farfield.frontend import beamformers
from farfield.frontend.field import FREQUENCIES_HZ, RATE, Field
from farfield.frontend.separation import separate
from farfield.frontend.wpe import wpe
from farfield.geometry import (
    diffuse_coherence,
    point_delays_s,
    steering_vectors,
    unit_vectors,
)
from farfield.localization import Bearing
from farfield.localization.delays import cross_spectra, long_frames
from farfield.localization.framewise import FRAMEWISE
from farfield.localization.sources import longest_delay_s
from farfield.types import Complex

Aim = Sequence[float]
MOST_MICS = 8  # separation's cost grows with their square, its gain hardly at all


def _geometry(field: Field, purpose: str) -> np.ndarray:
    if field.mics is None:
        raise FarfieldError(f"{purpose} needs the microphones' positions: give --array")
    return field.mics


def _bearing(field: Field, aim: Aim) -> Bearing:
    """The talker's: as told by an azimuth, with an elevation, or a position; else as found."""
    if not aim:
        return field.talker()
    mics = _geometry(field, "aiming a beam")
    if len(aim) < 3:
        return Bearing.towards(unit_vectors(*aim), mics)
    return Bearing.at(np.array(aim), mics)


def _steered_mvdr(field: Field, aim: Aim, noise: Complex, loading: float) -> list[Field]:
    bearing = _bearing(field, aim)
    steering = steering_vectors(bearing.delays_s, FREQUENCIES_HZ)
    weights = beamformers.mvdr_weights(steering, noise, loading=loading)
    return [field.beam(beamformers.apply_weights(weights, field.spectra), bearing)]


def average(field: Field, aim: Aim) -> list[Field]:
    return [Field(field.samples.mean(axis=0))]


def each(field: Field, aim: Aim) -> list[Field]:
    kept = field.rows(list(range(field.channels)))
    kept.weights = np.ones(field.channels)
    return [kept]


def dereverberate(field: Field, aim: Aim) -> list[Field]:
    return [field.with_spectra(wpe(field.spectra, taps=5, delay=2, rounds=2))]


def delay_and_sum(field: Field, aim: Aim) -> list[Field]:
    bearing = _bearing(field, aim) if aim or field.mics is not None else None
    known = bearing.delays_s if aim and bearing else None
    longest_s = longest_delay_s(field.mics)
    signal = beamformers.delay_and_sum(field.samples, RATE, delays_s=known, longest_s=longest_s)
    return [Field(signal, bearing=bearing)]


def steered_by(method: str, field: Field, aim: Aim) -> list[Field]:
    """Delay-and-sum towards the position that a localizer finds in each frame (thesis 7.1)."""
    mics = _geometry(field, method)
    positions = FRAMEWISE[method](long_frames(field.samples, RATE), mics, RATE)
    delays_s = point_delays_s(mics, positions).T
    signal = beamformers.delay_and_sum(field.samples, RATE, delays_s=delays_s)
    return [Field(signal, bearing=Bearing.at(np.median(positions, axis=0), mics))]


def mvdr(field: Field, aim: Aim) -> list[Field]:
    """The noise is what sounds in the pauses, or in the least speech-like tenth without any."""
    presence = np.mean([found.presence_at(field.times_s) for found in field.speech], axis=0)
    pauses = presence <= max(0.5, np.quantile(presence, 0.1))
    return _steered_mvdr(field, aim, cross_spectra(field.spectra[..., pauses]), 1e-2)


def mvdr_diffuse(field: Field, aim: Aim) -> list[Field]:
    coherence = diffuse_coherence(_geometry(field, "mvdr-diffuse"), FREQUENCIES_HZ)
    return _steered_mvdr(field, aim, coherence, 1e-2)


def mvdr_mask(field: Field, aim: Aim) -> list[Field]:
    speech = cross_spectra(field.spectra, field.speech_mask**2).astype(complex)
    noise = cross_spectra(field.spectra, (1 - field.speech_mask) ** 2).astype(complex)
    output = beamformers.apply_weights(beamformers.souden_weights(speech, noise), field.spectra)
    return [field.beam(output, None if field.mics is None else field.talker())]


def gsc(field: Field, aim: Aim) -> list[Field]:
    bearing = _bearing(field, aim)
    steering = steering_vectors(bearing.delays_s, FREQUENCIES_HZ)
    output = beamformers.sidelobe_canceller(field.spectra, steering, (1 - field.speech_mask) ** 2)
    return [field.beam(output, bearing)]


def thinned(field: Field) -> Field:
    if field.channels <= MOST_MICS:
        return field
    return field.rows([row * field.channels // MOST_MICS for row in range(MOST_MICS)])


def separate_talkers(field: Field, aim: Aim) -> list[Field]:
    return separate(thinned(field))


def blend_channels(field: Field, aim: Aim) -> list[Field]:
    from farfield.frontend.blending import blend  # SciPy's filters would slow every start

    return [blend(field)]


def auto(field: Field, aim: Aim) -> list[Field]:
    """Scattered microphones each have their own noise, which WPE would spread to all the others."""
    field = thinned(field)
    if not field.scattered or min(found.purity for found in field.speech) >= 0.8:
        return separate(dereverberate(field, aim)[0])
    beams = separate(field)
    if len(beams) > 1:
        return beams
    # A beam wins where the noise has a place of its own, so it joins as one more channel.
    both = Field(np.vstack([field.samples, beams[0].samples]), bearing=beams[0].bearing)
    both.speech = field.speech + beams[0].speech
    return blend_channels(both, aim)


STAGES: dict[str, Callable[[Field, Aim], list[Field]]] = {
    "auto": auto,
    "average": average,
    "delay-and-sum": delay_and_sum,
    "blend": blend_channels,
    "each": each,
    "mvdr": mvdr,
    "mvdr-diffuse": mvdr_diffuse,
    "mvdr-mask": mvdr_mask,
    "gsc": gsc,
    "separate": separate_talkers,
    "wpe": dereverberate,
    **{method: partial(steered_by, method) for method in FRAMEWISE},
}
AIMED = ("delay-and-sum", "mvdr", "mvdr-diffuse", "gsc")
