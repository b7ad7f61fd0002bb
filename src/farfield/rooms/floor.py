"""A room parameter over the floor plan, as in the thesis's Figures 8.2 to 8.4."""

from dataclasses import dataclass

import numpy as np

from farfield.errors import FarfieldError, listed
from farfield.rooms.parameters import measure_response
from farfield.rooms.shoebox import Room
from farfield.types import Real

PARAMETERS = ("t20_s", "t30_s", "edt_s", "c50_db", "c80_db", "d50", "sti", "rasti")
MAX_POINTS = 10_000
_RATE = 24_000  # holds the 8 kHz octave


@dataclass(frozen=True, eq=False)
class FloorMap:
    """(len(y_m), len(x_m)) values of a parameter; NaN where it cannot be measured."""

    room: Room
    source: Real
    parameter: str
    x_m: Real
    y_m: Real
    values: Real


def map_parameter(
    room: Room, source: Real, parameter: str, *, height_m: float = 1.5, step_m: float = 0.5
) -> FloorMap:
    """Measure `parameter`, such as `c80`, in the middle of every cell of a grid."""
    known = {form: name for name in PARAMETERS for form in (name, name.partition("_")[0])}
    if (name := known.get(parameter.lower())) is None:
        raise FarfieldError(f"no parameter '{parameter}'; choose {listed(PARAMETERS)}")
    if not step_m > 0 or room.size_m[0] * room.size_m[1] > MAX_POINTS * step_m**2:
        raise FarfieldError(
            f"a map has at most {MAX_POINTS} points: take a longer step than {step_m:g} m"
        )
    counts = [max(round(side / step_m), 2) for side in room.size_m[:2]]
    x, y = ((np.arange(count) + 0.5) * side / count for count, side in zip(counts, room.size_m))
    mics = np.stack(np.broadcast_arrays(x, y[:, None], height_m), axis=-1)
    clear = np.linalg.norm(mics - source, axis=-1) > 0.05
    walls = room.tuned(source, mics[clear][:: max(clear.sum() // 8, 1)], _RATE)
    values = np.full(clear.shape, np.nan)
    for point in zip(*np.nonzero(clear)):
        response = walls.responses(source, mics[point], _RATE)[0, 0]
        values[point] = getattr(measure_response(response, _RATE), name)
    return FloorMap(room, np.asarray(source), name, x, y, values)
