"""A room's layout, its responses, and maps of its floor."""

from typing import Any

import numpy as np

from farfield.reports.figures import Figure, new_figure
from farfield.rooms import FloorMap, Room, Scene
from farfield.rooms.decay import schroeder_db
from farfield.types import Real


def _draw_plan(axes: Any, room: Room, sources: Real) -> None:
    axes.scatter(*sources[:, :2].T, marker="*", s=220, c="tab:red", edgecolors="w", label="Source")
    axes.set(xlim=(0, room.size_m[0]), ylim=(0, room.size_m[1]), aspect="equal")
    axes.set(xlabel="x (m)", ylabel="y (m)")


def draw_responses(scene: Scene, responses: Real, rate: int) -> Figure:
    """The room from above, and one source's (mics, samples) responses with their decay."""
    figure = new_figure(f"Impulse responses in {scene.room}", 12, 5)
    axes = figure.subplot_mosaic([["plan", "wave"], ["plan", "decay"]], width_ratios=[1, 1.6])
    _draw_plan(axes["plan"], scene.room, scene.sources)
    axes["plan"].scatter(*scene.mics[:, :2].T, label="Microphone", clip_on=False)
    axes["plan"].legend()
    times = np.arange(responses.shape[1]) / rate
    axes["wave"].plot(times, responses[0], linewidth=0.6)
    axes["wave"].set(ylabel="Microphone 0", xlim=(0, times[-1]))
    axes["decay"].plot(times, schroeder_db(responses**2).T, linewidth=0.8)
    axes["decay"].set(xlabel="Time (s)", ylabel="Energy left (dB)")
    axes["decay"].set(xlim=(0, times[-1]), ylim=(-65, 2))
    return figure


def draw_floor_map(found: FloorMap) -> Figure:
    name, _, unit = found.parameter.partition("_")
    figure = new_figure(f"{name.upper()} in {found.room}", 6.5, 5.5)
    axes = figure.add_subplot()
    image = axes.pcolormesh(found.x_m, found.y_m, found.values)
    _draw_plan(axes, found.room, found.source[None])
    figure.colorbar(image, label=name.upper() + {"s": " (s)", "db": " (dB)", "": ""}[unit])
    figure.legend(loc="outside lower center")
    return figure
