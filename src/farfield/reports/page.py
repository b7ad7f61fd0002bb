"""A report: text, tables and figures in one HTML file that needs no network and runs no script."""

import base64
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import Any

from farfield.errors import optional
from farfield.files import replacing
from farfield.reports.figures import Figure, save_figure
from farfield.types import PathLike


class Report:
    """Parts appear in the order in which they are added. All of them are text, never markup."""

    def __init__(self, title: str) -> None:
        self._jinja = optional("jinja2", extra="plot", purpose="writing a report")
        self.title = title
        self._parts: list[dict[str, Any]] = []

    def heading(self, heading: str) -> None:
        self._parts.append({"heading": heading})

    def text(self, text: str) -> None:
        self._parts.append({"text": text})

    def table(self, caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self._parts.append({"caption": caption, "header": header, "rows": list(rows)})

    def figure(self, caption: str, figure: Figure) -> None:
        self._parts.append({"caption": caption, "figure": figure})

    def extend(self, other: "Report") -> None:
        self._parts += other._parts

    def save(self, path: PathLike) -> None:
        source = (files("farfield.reports") / "page.html").read_text("utf-8")
        template = self._jinja.Template(source, autoescape=True, trim_blocks=True)
        page = template.render(title=self.title, parts=self._parts, embedded=_embedded)
        with replacing(path) as draft:
            draft.write_text(page, encoding="utf-8")

    def save_figures(self, folder: PathLike, kind: str = "png") -> None:
        """Each figure as a file named after its title. `kind` is png, svg or pdf."""
        figures = (part["figure"] for part in self._parts if "figure" in part)
        for number, figure in enumerate(figures, 1):
            name = "-".join(re.findall(r"[a-z0-9]+", figure.get_suptitle().lower())[:6])
            save_figure(figure, Path(folder) / f"{number:02}-{name}.{kind}")


def _embedded(figure: Figure) -> str:
    figure.savefig(picture := BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
