"""Finding an array by its preset's name, or reading it from a geometry file."""

import json
import os
import re
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

import numpy as np

from farfield.errors import FarfieldError, listed
from farfield.files import COMMENT, lines
from farfield.geometry.array import MicArray
from farfield.geometry.presets import PRESETS
from farfield.types import PathLike, Real

ArrayLike: TypeAlias = MicArray | PathLike | Real

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_AXIS = re.compile(r"(?:pos[_ ]?)?([xyz])(?:[_ ]*[(\[]?(m|cm|mm)[)\]]?)?", re.IGNORECASE)
_METRES = {"m": 1, "cm": 0.01, "mm": 0.001}


def load_array(array: ArrayLike) -> MicArray:
    """An array from a preset's name, a geometry file or (mics, 3) positions in metres.

    A name may end in `,mirror` and `,rotate=DEGREES`, which apply from left to right.
    """
    if isinstance(array, MicArray):
        return array
    if not isinstance(array, str | os.PathLike):
        return MicArray(array)
    name = os.fspath(array)
    if Path(name).exists() and not Path(name).is_dir():
        return MicArray(_read_positions(name), name)
    if name.lower() in PRESETS:
        return PRESETS[name.lower()]
    base, _, change = name.rpartition(",")
    if base and change == "mirror":
        return load_array(base).mirrored()
    if base and change.startswith("rotate=") and _NUMBER.fullmatch(change[7:]):
        return load_array(base).rotated(float(change[7:]))
    raise FarfieldError(f"array '{name}' is neither a file nor a preset ({listed(PRESETS)})")


def _read_positions(path: str) -> Any:
    numbered = list(lines(path))
    text = "\n".join(line for _, line in numbered)
    try:
        if text.startswith("<"):
            points = ElementTree.fromstring(text).iter("pos")
            return [[float(point.attrib[axis]) for axis in "xyz"] for point in points]
        if text.startswith(("[", "{")):
            return _from_json(json.loads(text))
    except (ElementTree.ParseError, ValueError, KeyError, TypeError) as error:
        raise FarfieldError(f"{path}: cannot read microphone positions ({error})") from error
    return _from_table(numbered, path)


def _from_json(content: Any) -> Any:
    if isinstance(content, dict):
        keys = [key for key in ("mics", "mics_m", "positions", "microphones") if key in content]
        if not keys:
            raise ValueError("expected a list of positions, or one under the key 'mics'")
        content = content[keys[0]]
    return [[p["x"], p["y"], p.get("z", 0)] if isinstance(p, dict) else p for p in content]


def _cells(line: str) -> list[str]:
    line = COMMENT.split(line)[0].replace('"', "").replace("−", "-").strip()
    if ";" in line or "\t" in line or re.fullmatch(r"(\s*-?\d+(,\d+)?(\s+|$)){2,}", line):
        line = re.sub(r"(?<=\d),(?=\d)", ".", line)  # commas that do not separate are decimal
    return [cell for cell in re.split(r"[\s,;|]+(?![(\[][cm]?m[)\]])", line) if cell]


def _from_table(numbered: list[tuple[int, str]], path: str) -> Real:
    """Rows of x y [z]. A header may name the columns, their order and their unit."""
    columns: dict[str, tuple[int, float]] = {}
    width = 0
    rows: list[list[float]] = []
    for number, line in numbered:
        cells = _cells(line)
        named = {
            axis[1].lower(): (index, _METRES[(axis[2] or "m").lower()])
            for index, cell in enumerate(cells)
            if (axis := _AXIS.fullmatch(cell))
        }
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        if {"x", "y"} <= named.keys():
            columns, width = named, len(cells)
        elif cells and (rows or numbers >= 2 or _NUMBER.fullmatch(cells[0])):
            width = width or min(max(len(cells), 2), 3)
            columns = columns or {axis: (index, 1) for index, axis in enumerate("xyz"[:width])}
            wanted = [columns[axis] for axis in sorted(columns)]
            if len(cells) != width or not all(_NUMBER.fullmatch(cells[i]) for i, _ in wanted):
                raise FarfieldError(
                    f"{path}, line {number}: expected {width} columns with "
                    f"{' '.join(sorted(columns))} as numbers, but found '{line}'"
                )
            rows.append([float(cells[index]) * scale for index, scale in wanted])
    if not rows:
        raise FarfieldError(f"{path}: no rows of x y or x y z")
    return np.array(rows)
