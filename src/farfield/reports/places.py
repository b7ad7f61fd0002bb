"""Where talkers are: a map with their tracks, a steered response, and a meeting's timeline."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from farfield.corpora.rttm import Turn
from farfield.frontend import Located
from farfield.geometry import angles_deg
from farfield.recognition.steering import SteeredScores
from farfield.reports.figures import Figure, new_figure, plain
from farfield.types import Real

_AZIMUTHS = {"xlabel": "Azimuth (°)", "xlim": (0, 360), "xticks": range(0, 361, 45)}


def draw_located(found: Located, mics: Real) -> Figure:
    side = f" (searched towards {found.half_space})" if found.half_space else ""
    figure = new_figure(f"Talkers in {Path(found.recording).name}{side}", 13, 4.2)
    placed = any(source.position_m for source in found.sources)
    names = ["map"] * (found.map is not None) + ["track"] + ["plan"] * placed
    axes = figure.subplot_mosaic([names])
    if found.map is not None:
        _draw_map(axes["map"], found, *angles_deg(found.map.directions), found.map.power)
    axes["track"].set(title="Tracks", xlabel="Time (s)", ylabel="Azimuth (°)")
    axes["track"].set(ylim=(0, 360), yticks=range(0, 361, 45))
    for index, source in enumerate(found.sources):
        points = np.reshape([(p.time_s, p.azimuth_deg) for p in source.track], (-1, 2))
        axes["track"].plot(*points.T, ".", color=f"C{index}", label=f"Talker {index + 1}")
        if source.position_m:
            path = np.reshape([p.position_m for p in source.track if p.position_m], (-1, 3))
            axes["plan"].plot(*path[:, :2].T, ".", color=f"C{index}", alpha=0.5)
            axes["plan"].plot(*source.position_m[:2], "*", color=f"C{index}", ms=16, mec="k")
    if placed:
        axes["plan"].plot(*mics[:, :2].T, "ks", ms=4, label="Microphone")
        axes["plan"].set(title="From above", xlabel="x (m)", ylabel="y (m)")
        axes["plan"].set_aspect("equal", "datalim")
    if found.sources:
        figure.legend(loc="outside lower center", ncols=8)
    return figure


def _draw_map(axes: Any, found: Located, azimuths: Real, elevations: Real, power: Real) -> None:
    axes.set(title="Steered power of the speech", **_AZIMUTHS)
    if np.ptp(elevations) < 1:
        axes.plot(azimuths, power, "k.", ms=3)
        for index, source in enumerate(found.sources):
            axes.axvline(source.azimuth_deg, color=f"C{index}")
        return
    rings, around = np.unique(elevations), np.arange(361)
    rows = []
    for ring in (elevations == elevation for elevation in rings):
        gaps = abs((around[:, None] - azimuths[ring] + 180) % 360 - 180)
        near = gaps.min(axis=1) * np.cos(np.radians(elevations[ring][0])) <= 1.5
        rows.append(np.where(near, power[ring][gaps.argmin(axis=1)], np.nan))
    axes.figure.colorbar(axes.pcolormesh(around, rings, rows, cmap="Greys", rasterized=True))
    axes.set(ylabel="Elevation (°)")
    for index, source in enumerate(found.sources):
        axes.plot(source.azimuth_deg, source.elevation_deg, "o", color=f"C{index}", ms=9, mec="w")


def draw_steered(found: SteeredScores, truth_deg: tuple[float, float] | None = None) -> Figure:
    """As in the thesis's Figure 7.2."""
    figure = new_figure(f"Score of {found.speaker} as the beam is steered", 7.5, 4.2)
    axes = figure.add_subplot(xlabel="Azimuth (°)", ylabel="Elevation (°)")
    image = axes.pcolormesh(found.azimuths_deg, found.elevations_deg, found.scores, rasterized=True)
    figure.colorbar(image, label="Score")
    searched = found.azimuths_deg[:-1][np.isfinite(found.scores[:, :-1]).any(axis=0)]
    up = found.elevations_deg[np.isfinite(found.scores).any(axis=1)]
    axes.set(xlim=(searched.min(), searched.max()), ylim=(up.min(), up.max()))
    axes.plot(
        *found.peak[:2],
        "o",
        mfc="none",
        mec="r",
        mew=2,
        ms=12,
        label="Highest score",
        clip_on=False,
    )
    if truth_deg:
        axes.plot(*truth_deg, "s", mfc="none", mec="k", mew=2, ms=12, label="Truth")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def draw_turns(turns: Sequence[Turn], recording: str) -> Figure:
    names = list(dict.fromkeys(turn.speaker for turn in turns))
    seated = any(turn.azimuth_deg is not None for turn in turns)
    figure = new_figure(
        f"Who spoke when in {Path(recording).name}", 13, max(3.5, 1.2 + 0.35 * len(names))
    )
    grid = figure.add_gridspec(1, 1 + seated, width_ratios=[3, 1][: 1 + seated])
    timeline = figure.add_subplot(grid[0], xlabel="Time (s)")
    timeline.set_yticks(range(len(names)), [plain(name) for name in names])
    timeline.invert_yaxis()
    if seated:
        seats = figure.add_subplot(grid[1], projection="polar")
        seats.set(title="Direction of each turn", yticks=range(len(names)), yticklabels=[])
        seats.set_ylim(-2, len(names))
    for row, name in enumerate(names):
        own = [turn for turn in turns if turn.speaker == name]
        spans = [(turn.start_s, turn.end_s - turn.start_s) for turn in own]
        timeline.broken_barh(spans, (row - 0.4, 0.8), color=f"C{row}")
        if angles := [turn.azimuth_deg for turn in own if turn.azimuth_deg is not None]:
            seats.scatter(np.radians(angles), [row] * len(angles), s=90, color=f"C{row}", alpha=0.7)
    return figure
