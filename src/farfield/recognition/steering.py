"""Joint estimation (thesis 7.2): steer a beam all round, and ask where a voice fits best."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.interpolate import RectBivariateSpline

from farfield.audio import Recording
from farfield.errors import FarfieldError
from farfield.frontend import FrontEnd
from farfield.frontend.field import Field
from farfield.frontend.intake import Intake, fields
from farfield.frontend.locating import placed_microphones
from farfield.geometry import MicArray, angles_deg, unit_vectors
from farfield.localization import DirectionGrid
from farfield.recognition.embedders import Embedder
from farfield.recognition.roster import Roster
from farfield.recognition.voiceprints import Lineup, Voiceprint, main_talker
from farfield.types import Real
from farfield.workers import Workers, batched

LONGEST_S = 120
_STEP_DEG = 15


@dataclass(frozen=True, eq=False)
class SteeredScores:
    """A person's (elevations, azimuths) scores, a degree apart; NaN on a side not searched."""

    speaker: str
    azimuths_deg: Real
    elevations_deg: Real
    scores: Real

    @property
    def peak(self) -> tuple[float, float, float]:
        """The azimuth, the elevation and the score."""
        row, column = np.unravel_index(np.nanargmax(self.scores), self.scores.shape)
        angles = float(self.azimuths_deg[column]) % 360, float(self.elevations_deg[row])
        return *angles, float(self.scores[row, column])


def steer(
    recording: Recording,
    array: MicArray | None,
    embedder: Embedder,
    roster: Roster,
    workers: Workers,
) -> list[SteeredScores]:
    """Each person's response, the highest first."""
    mics, names = placed_microphones(recording, array)[1], roster.names
    if not names:
        raise FarfieldError("steering towards a voice needs somebody to be enrolled")
    if recording.duration_s > LONGEST_S:
        raise FarfieldError(
            f"{recording.name}: steering takes at most {LONGEST_S} s; "
            "choose a part with --start and --end"
        )
    azimuths, elevations = np.arange(-30, 391, _STEP_DEG), np.arange(-60, 61, _STEP_DEG)
    side = DirectionGrid.for_array(mics).side
    side = np.zeros(3) if side is None else side
    # A flat array hears mirrored directions alike, so only one of each is tried.
    vectors = unit_vectors(azimuths, elevations[:, None]).reshape(-1, 3)
    vectors -= 2 * np.minimum(vectors @ side, 0)[:, None] * side
    tried, places = np.unique(vectors.round(6) + 0.0, axis=0, return_inverse=True)
    sounds = [field for _, field, _ in fields(Intake(recording, array)) if field.placed]
    done = workers.map(partial(_hear_towards, sounds, embedder), batched(list(tried), 16), "Beams")
    talkers = [talker for batch in done for talker in batch]
    if not all(talker.speech_s for talker in talkers):
        raise FarfieldError(
            f"{recording.name} has too little speech, or a dead microphone, to steer"
        )
    scores = roster.scores(talkers)[:, places.ravel()].reshape(
        len(names), len(elevations), len(azimuths)
    )

    around, up = np.arange(361.0), np.arange(-60.0, 61)
    unsearched = unit_vectors(around, up[:, None]) @ side < -1e-9
    smooth = (RectBivariateSpline(elevations, azimuths, each)(up, around) for each in scores)
    found = [
        SteeredScores(name, around, up, np.where(unsearched, np.nan, each))
        for name, each in zip(names, smooth)
    ]
    return sorted(found, key=lambda each: -each.peak[2])


def _hear_towards(
    sounds: list[Field], embedder: Embedder, directions: Sequence[Real]
) -> list[Voiceprint]:
    talkers = []
    for direction in directions:
        beam = FrontEnd("a beam", (("delay-and-sum", tuple(map(float, angles_deg(direction)))),))
        lineup = Lineup(embedder)
        for field in sounds:
            lineup.add(beam.voices(field))
        talkers.append(
            lineup.talkers[0] if lineup.talkers else main_talker(lineup.heard(""), embedder)
        )
    return talkers
