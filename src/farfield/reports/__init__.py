"""Pictures. Each `draw_` function returns a matplotlib figure."""

from farfield.reports.arrays import draw_array
from farfield.reports.figures import save_figure
from farfield.reports.places import draw_located, draw_steered, draw_turns
from farfield.reports.rooms import draw_floor_map, draw_responses

__all__ = [
    "draw_array",
    "draw_floor_map",
    "draw_located",
    "draw_responses",
    "draw_steered",
    "draw_turns",
    "save_figure",
]
