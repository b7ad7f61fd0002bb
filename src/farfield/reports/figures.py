"""Making and saving figures, without pyplot's global state or a screen."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from farfield.errors import FarfieldError, optional
from farfield.files import check_output, replacing
from farfield.types import PathLike

Figure = Any


def new_figure(title: str, width: float, height: float) -> Figure:
    module = optional("matplotlib.figure", extra="plot", purpose="drawing")
    figure = module.Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure


def plain(text: str) -> str:
    """A user's text, kept from being read as a formula."""
    return text.replace("$", r"\$")


def check_figure(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    optional("matplotlib", extra="plot", purpose="drawing")
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise FarfieldError(f"{path}: name a picture .png, .svg or .pdf")
    check_output(path, inputs)


def save_figure(figure: Figure, path: PathLike) -> None:
    check_figure(path)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=120)
