"""Reading the tables that people type, and writing outputs whole or not at all."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from farfield.errors import FarfieldError

if TYPE_CHECKING:  # the command imports this module at once, and must not load NumPy for it
    from farfield.types import PathLike

_QUOTED_OR_BARE = re.compile(r'"((?:[^"]|"")*)"|([^\s"]\S*)')
# A spreadsheet's #N/A or #DIV/0! is a broken cell, and must not hide its row.
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")


@contextmanager
def opened(path: PathLike) -> Iterator[TextIO]:
    """A UTF-8 text file, with or without a byte-order mark."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise FarfieldError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise FarfieldError(f"{path}: {error.strerror}") from error


def lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """The stripped, non-empty lines of a text file, each with its number."""
    with opened(path) as file:
        for number, line in enumerate(file, 1):
            if line := line.strip():
                yield number, line


def words(line: str) -> list[str]:
    """The fields of a line that spaces separate, where double quotes hold a field together."""
    if '"' not in line:
        return line.split()
    return [bare or held.replace('""', '"') for held, bare in _QUOTED_OR_BARE.findall(line)]


def quoted(field: str) -> str:
    """The field in the form that `words` reads back as one."""
    if re.search(r'[\s,;]|^["#]', field):
        return '"' + field.replace('"', '""') + '"'
    return field


def natural_order(path: PathLike) -> list[int | str]:
    """A sort key that puts ch2 before ch10."""
    parts = re.split(r"([0-9]+)", os.fspath(path))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, an output file that is a folder or one of the inputs."""
    path = Path(path)
    if path.is_dir():
        raise FarfieldError(f"{path} is a folder: give a file name for the output")
    if path.exists() and any(
        other and Path(other).exists() and path.samefile(other) for other in inputs
    ):
        raise FarfieldError(f"{path} is also an input: choose another name for the output")


def check_output_folder(path: PathLike) -> None:
    """Refuse an output folder that holds anything, since it may be somebody's only copy."""
    path = Path(path)
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise FarfieldError(f"{path} already exists: remove it, or choose another output folder")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A private place to write a file or folder, which moves to `path` if the block succeeds."""
    if Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir()):
        yield Path(path)  # a device or a pipe is written to, never replaced
        return
    target = Path(path).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".farfield-", dir=target.parent))
        try:
            draft = staging / target.name
            yield draft
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            shutil.rmtree(staging)
    except OSError as error:
        raise FarfieldError(f"cannot write {path}: {error.strerror or error}") from error
