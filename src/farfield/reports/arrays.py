"""An array's layout and beam pattern, as in the thesis's Figure 7.5."""

import numpy as np

from farfield.geometry import MicArray, beam_pattern_db, unit_vectors
from farfield.reports.figures import Figure, new_figure

_FLOOR_DB = -30


def draw_array(
    array: MicArray, azimuth_deg: float, elevation_deg: float, frequency_hz: float
) -> Figure:
    title = (
        f"{array.name}: delay-and-sum at {frequency_hz:g} Hz, steered to azimuth {azimuth_deg:g}° "
        f"and elevation {elevation_deg:g}° (aliasing above {array.aliasing_hz:.0f} Hz)"
    )
    figure = new_figure(title, 13, 4.2)
    grid = figure.add_gridspec(1, 3, width_ratios=[1, 1, 1.5])

    layout = figure.add_subplot(grid[0], title="Channels")
    across, up = sorted(np.argsort(-np.ptp(array.positions, axis=0), kind="stable")[:2])
    places = 100 * array.positions[:, [across, up]]
    layout.scatter(*places.T)
    for channel, place in zip(array.channels, places):
        layout.annotate(str(channel), place, xytext=(5, 5), textcoords="offset points")
    layout.set(xlabel=f"{'xyz'[across]} (cm)", ylabel=f"{'xyz'[up]} (cm)", xmargin=0.2, ymargin=0.2)
    layout.set_aspect("equal", "datalim")

    def gain_db(azimuths: np.ndarray, elevations: np.ndarray | float) -> np.ndarray:
        look, directions = (
            unit_vectors(azimuth_deg, elevation_deg),
            unit_vectors(azimuths, elevations),
        )
        return beam_pattern_db(array.positions, look, directions, frequency_hz).clip(_FLOOR_DB)

    azimuths, elevations = np.linspace(0, 360, 721), np.linspace(-90, 90, 181)
    cut = figure.add_subplot(grid[1], projection="polar")
    cut.plot(np.radians(azimuths), gain_db(azimuths, elevation_deg))
    cut.set(title="Gain (dB) by azimuth", ylim=(_FLOOR_DB, 1), yticks=[-20, -10, 0])

    sphere = figure.add_subplot(grid[2], title="Gain in all directions")
    gains = gain_db(azimuths, elevations[:, None])
    image = sphere.pcolormesh(azimuths, elevations, gains, vmin=_FLOOR_DB, vmax=0, rasterized=True)
    sphere.plot(azimuth_deg % 360, elevation_deg, "r+", markersize=12)
    sphere.set(xlabel="Azimuth (°)", ylabel="Elevation (°)", xticks=range(0, 361, 90))
    figure.colorbar(image, label="dB")
    return figure
