"""Common arrays, from their makers' documents and the ODAS configurations."""

from collections.abc import Sequence

import numpy as np

from farfield.geometry.array import MicArray
from farfield.geometry.steering import unit_vectors


def _board(
    name: str,
    x_mm: Sequence[float],
    y_mm: Sequence[float],
    *,
    first: int = 0,
    stream: int = 0,
    playback: tuple[int, ...] = (),
) -> MicArray:
    channels = tuple(range(first, first + len(x_mm)))
    return MicArray(np.column_stack([x_mm, y_mm]) / 1000, name, channels, stream, playback)


def _circle(name: str) -> MicArray:
    return MicArray(0.1 * unit_vectors(np.arange(8) * 45).round(12), name)


_CHIME4_MM = [
    (-100, 95, 0), (0, 95, -20), (100, 95, 0), (-100, -95, 0), (0, -95, 0), (100, -95, 0),
]  # fmt: skip

PRESETS = {
    array.name: array
    for array in [
        _board("respeaker-usb", [-32, 0, 32, 0], [0, -32, 0, 32], first=1, stream=6, playback=(5,)),
        _board("respeaker-4", [-40.5, 0, 40.5, 0], [0, 40.5, 0, -40.5]),
        _board(
            "respeaker-6",
            [-23.2, -46.3, -23.2, 23.2, 46.3, 23.2],
            [40.1, 0, -40.1, -40.1, 0, 40.1],
            stream=8,
            playback=(6, 7),
        ),
        _board("xvf3800", [33, 33, -33, -33], [-33, 33, 33, -33], first=2, stream=6),
        _board("uma-8", [0, 0, 37, 37, 0, -37, -37], [0, 43, 21, -21, -43, -21, 21], stream=8),
        _board(
            "matrix-creator",
            [20.1, -20.1, -48.5, -48.5, -20.1, 20.1, 48.5, 48.5],
            [-48.5, -48.5, -20.1, 20.1, 48.5, 48.5, 20.1, -20.1],
        ),
        _board(
            "matrix-voice",
            [0, -38.1, -21.0, 12.0, 35.9, 32.8, 5.0, -26.6],
            [0, 3.6, 32.0, 36.4, 13.3, -19.8, -38.0, -27.6],
        ),
        _board("ps-eye", [0, 0, 0, 0], [-30, 10, -10, 30]),
        _board("kinect", [-113, 36, 76, 113], [0, 0, 0, 0]),
        _circle("ami"),
        _circle("reverb"),
        MicArray(np.array(_CHIME4_MM) / 1000, "chime4"),
        # The thesis's wall array: two rows of four in the xz-plane, facing +y.
        MicArray(
            np.array([(x, 0, z) for z in (-0.335, 0.335) for x in np.linspace(-1, 1, 4)]), "wall"
        ),
    ]
}
