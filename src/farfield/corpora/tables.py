"""Long tables of names, read a block at a time, however they were separated and saved."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from farfield.errors import FarfieldError
from farfield.files import COMMENT, lines, opened, words
from farfield.types import PathLike

_ROLES = {
    "enrolment": r"(model|enroll?(ment)?|speaker)(id|name)?|(file|utt|path)1",
    "test": r"(segment|test|probe)(id|name)?|(file|utt|path)2",
    "label": r"label|targettype|key|type|istarget|truth",
    "score": r"score|llr",
    "condition": r"condition",
}


@dataclass(frozen=True)
class Table:
    """A file's layout, as its first lines show it.

    Attributes:
        roles: The column of each role that a header names.
        skip: Lines before the first row.
    """

    path: PathLike
    separator: str | None
    width: int
    roles: dict[str, int]
    skip: int

    @classmethod
    def open(cls, path: PathLike) -> "Table":
        head = list(islice(((n, text) for n, text in lines(path) if _holds_data(text)), 6))
        if not head:
            raise FarfieldError(f"{path}: the list is empty")
        for number, line in head:
            separator = _separator(line)
            cells = _splitter(separator)(line)
            roles = {
                role: column
                for column, cell in enumerate(cells)
                for role, pattern in _ROLES.items()
                if re.fullmatch(pattern, re.sub(r"[\W_]", "", cell.lower()))
            }
            if "test" in roles and roles.keys() & {"enrolment", "condition"}:
                return cls(path, separator, len(cells), roles, number)
        separator = _separator(head[0][1])
        return cls(path, separator, len(_splitter(separator)(head[0][1])), {}, 0)

    def blocks(self) -> Iterator[list[Sequence[str]]]:
        """The columns of each next few thousand rows."""
        split = _splitter(self.separator)
        with opened(self.path) as file:
            for _ in range(self.skip):
                file.readline()
            while block := file.readlines(1 << 18):
                # Most lists are plain: one split of the whole block then reads them.
                text = " \0 ".join(block)
                cells = text.split()
                step = self.width + 1
                plain = self.separator in (None, "\t") and '"' not in text and "#" not in text
                if plain and self.separator:
                    plain = text.count(" ") == 2 * (len(block) - 1)
                ends = cells[self.width :: step]
                if plain and len(cells) + 1 == step * len(block) and ends.count("\0") == len(ends):
                    yield [cells[column::step] for column in range(self.width)]
                    continue
                rows = [split(line.strip()) for line in block if _holds_data(line.strip())]
                if any(len(row) != self.width for row in rows):
                    raise self.fault(lambda row: len(row) != self.width, f"{self.width} columns")
                if rows:
                    yield list(zip(*rows))

    def fault(self, wrong: Callable[[list[str]], bool], expected: str) -> FarfieldError:
        """An error that names the first line for which `wrong` holds."""
        split = _splitter(self.separator)
        rows = ((n, text) for n, text in lines(self.path) if n > self.skip and _holds_data(text))
        number, line = next(chain(((n, t) for n, t in rows if wrong(split(t))), [(0, "")]))
        return FarfieldError(f"{self.path}, line {number}: expected {expected}, but found '{line}'")


def _holds_data(line: str) -> bool:
    return bool(line.strip(',;"\t ')) and not (COMMENT.match(line) or line.startswith("sep="))


def _separator(line: str) -> str | None:
    bare = re.sub(r'"[^"]*"', "x", line)
    if "\t" in bare:
        return "\t"
    # A name in a list that spaces separate may hold a comma; then the spaces give more columns.
    marks = (mark for mark in ";," if mark in bare)
    return next(
        (m for m in marks if bare.count(m) > 1 or len(bare.replace(m + " ", m).split()) < 3), None
    )


def _splitter(separator: str | None) -> Callable[[str], list[str]]:
    if separator is None:
        return words

    def split(line: str) -> list[str]:
        try:
            cells = next(
                csv.reader([line.rstrip(separator)], delimiter=separator, skipinitialspace=True)
            )
        except csv.Error:  # a field of absurd length, which the callers then report with its line
            return [line]
        cells = [cell.strip() for cell in cells]
        return words(line) if len(cells) == 1 else cells

    return split
