"""One signal a talker: find where sound comes from, model the space, and aim a beam at each."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from farfield.frontend.beamformers import apply_weights, souden_weights
from farfield.frontend.field import FREQUENCIES_HZ, RATE, Field
from farfield.frontend.mixture import Snapshots, fit_mixture
from farfield.geometry import steering_vectors
from farfield.geometry.steering import degrees_between
from farfield.localization import Bearing, find_sources
from farfield.types import Complex, Real

MOST_TALKERS = 3
_ROUNDS = 3
_LEAST_SPEECH_S = 0.2
_FAINT, _LOUD = 0.012, 0.06  # strengths of a bearing
_SAME_PLACE_S, _SAME_PLACE_DEG = 3e-5, 15
_SPEECH = 0.5  # purity: beams at noises stay under 0.4, and beams at talkers mostly reach 0.7
# How far the activity of a talker of some strength may correlate with another's.
_STRENGTHS, _TOGETHER = (0.03, 0.2), (-0.25, 0.35)
_OTHER_VOICE, _SAME_VOICE = 0.6, 0.85  # correlations of two beams' loudness over time


@dataclass(frozen=True, eq=False)
class Space:
    """A fitted mixture: a class for each source, and a last one for all the rest.

    Attributes:
        masks: (bins, classes, frames) posteriors.
        covariances: (bins, classes, mics, mics).
    """

    masks: Real
    covariances: Complex

    @classmethod
    def fit(cls, snapshots: Snapshots, bearings: list[Bearing], speech_mask: Real) -> "Space":
        speech = speech_mask[:, None] ** 0.7
        steering = steering_vectors(np.array([b.delays_s for b in bearings]), FREQUENCIES_HZ)
        rest = snapshots.covariances((1 - speech) ** 2 + 1e-3)
        rest /= mean_power(rest)[..., None, None] + 1e-20
        blur = 0.1 * rest + 0.03 * np.eye(snapshots.mics, dtype=np.float32)
        shapes = [steering[..., None] * steering[..., None, :].conj() + blur, rest]
        guide = [np.repeat(speech + 0.5, len(bearings), axis=1), 1.02 - speech]
        masks = fit_mixture(snapshots, np.hstack(shapes), np.hstack(guide), rounds=_ROUNDS)
        return cls.of(snapshots, masks, speech)

    @classmethod
    def of(cls, snapshots: Snapshots, masks: Real, speech: Real) -> "Space":
        weights = masks * snapshots.power[:, None]
        # The last class also catches the talkers' echoes. A beam that took those for noise would
        # cancel part of each voice, so only cells without speech count.
        weights[:, -1:] *= np.square(np.square(1 - speech))
        return cls(masks, snapshots.covariances(weights).astype(np.complex128))

    def beam(self, field: Field, index: int, bearing: Bearing | None) -> Field:
        own = self.covariances[:, index]
        weights = souden_weights(own, self.covariances.sum(axis=1) - own, loading=5e-3)
        # Each bin gets the power that the microphones heard of the talker, which keeps the timbre.
        kept = np.vecdot(weights, (own @ weights[..., None])[..., 0]).real
        weights *= np.sqrt(mean_power(own) / np.maximum(kept, 1e-30))[:, None]
        return field.beam(apply_weights(weights, field.spectra), bearing)


def mean_power(covariances: Complex) -> Real:
    return np.einsum("...mm->...", covariances).real / covariances.shape[-1]


def separate(field: Field) -> list[Field]:
    """A beam for each talker, the most prominent first. Other sources are dropped."""
    if max(found.seconds for found in field.speech) < _LEAST_SPEECH_S:
        return [field.rows([0])]
    snapshots, bearings = Snapshots(field.spectra), _candidates(field)
    space = Space.fit(snapshots, bearings, field.speech_mask)
    beams = [space.beam(field, index, bearing) for index, bearing in enumerate(bearings)]
    talkers = _talkers(beams, space.masks.mean(axis=0), field.scattered)
    if len(talkers) == len(bearings) > 1:
        return [beams[index] for index in talkers]

    # Again, without the classes that only held a talker's echoes. A lone talker's beam also tells
    # far better than any microphone which cells are speech.
    noises = [
        bearing
        for index, (bearing, beam) in enumerate(zip(bearings, beams))
        if index not in talkers and bearing.strength > _LOUD and beam.speech[0].purity < _SPEECH
    ]
    mask = beams[talkers[0]].speech_mask if len(talkers) == 1 else field.speech_mask
    space = Space.fit(snapshots, [bearings[index] for index in talkers] + noises, mask)
    return [space.beam(field, place, bearings[index]) for place, index in enumerate(talkers)]


def _candidates(field: Field) -> list[Bearing]:
    """Places that may hold a talker: also noises and echoes, which only their beams give away."""
    first, *others = islice(find_sources(field.phases, field.cues, RATE, field.mics), MOST_TALKERS)
    bearings = [first]
    for new in others:
        if new.strength > _FAINT and all(_apart(new, old) for old in bearings):
            bearings.append(new)
    return bearings


def _apart(first: Bearing, second: Bearing) -> bool:
    if first.direction is None or first.position is not None:
        return bool(np.ptp(first.delays_s - second.delays_s) > _SAME_PLACE_S)
    return bool(degrees_between(first.direction, second.direction) > _SAME_PLACE_DEG)


def _talkers(beams: list[Field], activity: Real, scattered: bool) -> list[int]:
    """Which beams hold speech of their own, given each class's (classes, frames) activity.

    An echo's beam rises and falls with its talker's. Where that is unclear, the classes decide: an
    echo is active together with its talker, or with the last class, which holds the reverberation,
    while two people compete for the same frames. Scattered microphones leave each beam a noise of
    its own, so there the speech alone is compared, band by band.
    """
    speech = [beam.speech[0] for beam in beams]
    purity = [each.purity for each in speech]
    levels = [s.contours.ravel() if scattered else s.power.sum(axis=1) ** 0.3 for s in speech]
    together, alike = _correlations(activity), _correlations(np.array(levels))
    chosen = [next(index for index, value in enumerate(purity) if value >= 0.8 * max(purity))]
    for index, beam in enumerate(beams):
        speaks = purity[index] > _SPEECH and speech[index].seconds > _LEAST_SPEECH_S
        strength = beam.bearing.strength if beam.bearing else 0
        competes = together[index, chosen] < np.interp(strength, _STRENGTHS, _TOGETHER)
        apart = alike[index, chosen] < np.where(competes, _SAME_VOICE, _OTHER_VOICE)
        if speaks and apart.all() and (strength > _LOUD or together[index, -1] < 0):
            chosen.append(index)
    return chosen


def _correlations(rows: Real) -> Real:
    """(rows, rows) over time. A constant row correlates with nothing."""
    centred = rows - rows.mean(axis=1, keepdims=True, dtype=float)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-30
    return centred @ centred.T
