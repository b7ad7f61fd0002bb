"""Pictures and reports. Each `draw_` function returns a matplotlib figure."""

from farfield.reports.arrays import draw_array
from farfield.reports.evaluation import evaluation_report
from farfield.reports.figures import new_figure, save_figure
from farfield.reports.page import Report
from farfield.reports.places import draw_located, draw_steered, draw_turns
from farfield.reports.rooms import draw_floor_map, draw_responses
from farfield.reports.scores import draw_bars, draw_calibration, draw_det, draw_histograms

__all__ = [
    "Report",
    "draw_array",
    "draw_bars",
    "draw_calibration",
    "draw_det",
    "draw_floor_map",
    "draw_histograms",
    "draw_located",
    "draw_responses",
    "draw_steered",
    "draw_turns",
    "evaluation_report",
    "new_figure",
    "save_figure",
]
