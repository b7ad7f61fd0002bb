"""Making and saving figures, without pyplot's global state or a screen."""

from pathlib import Path
from typing import Any

from farfield.errors import FarfieldError, optional
from farfield.files import replacing
from farfield.types import PathLike

Figure = Any


def new_figure(title: str, width: float, height: float) -> Figure:
    module = optional("matplotlib.figure", extra="plot", purpose="drawing")
    figure = module.Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure


def save_figure(figure: Figure, path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise FarfieldError(f"{path}: name a picture .png, .svg or .pdf")
    with replacing(path) as draft:
        figure.savefig(draft, dpi=120)
