"""The one exception for faults in a user's input."""

import importlib
from collections.abc import Iterable
from types import ModuleType


class FarfieldError(Exception):
    """Bad input. The message names the file or value at fault, and the remedy."""


def optional(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import a library that only one of our extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise FarfieldError(
            f"{purpose} needs {module}: install farfield with its '{extra}' extra, as with "
            f"pip install '.[{extra}]' in its folder"
        ) from error


def listed(items: Iterable[object]) -> str:
    """Items as they stand in a message."""
    return ", ".join(map(str, items))
