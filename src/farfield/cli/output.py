"""Printing results, progress and the errors of a batch."""

import json
import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from farfield.errors import FarfieldError
from farfield.workers import Workers

if TYPE_CHECKING:
    from farfield.recognition import Result, Talker

Item = TypeVar("Item")
log = logging.getLogger("farfield")


def show(fields: dict[str, Any], text: str, as_json: bool) -> None:
    print(json.dumps(fields, allow_nan=False) if as_json else text, flush=True)


def show_result(result: "Result", title: str, nobody: str, as_json: bool, **more: bool) -> None:
    def describe(talker: "Talker") -> str:
        text = talker.speaker or nobody
        if talker.azimuth_deg is not None:
            text += f" at {round(talker.azimuth_deg) % 360}°"
        if talker.score is None:
            return text
        if result.calibrated:
            return f"{text} (score {talker.score:.1f})"
        return f"{text} (score {talker.score:.2f}, not calibrated)"

    nothing = f"no talkers ({result.speech_s:.2f} s of speech)"
    text = f"{title}: {', '.join(map(describe, result.talkers)) or nothing}"
    show(asdict(result) | more, text, as_json)


def shown(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def for_each(items: Iterable[Item], answer: Callable[[Item], object]) -> None:
    """Answer every item. Bad ones are named as they come, and end the command with status 2."""
    failed = False
    for item in items:
        try:
            answer(item)
        except FarfieldError as error:
            log.error(error)
            failed = True
        except typer.Exit:  # a batch inside this one has named its own
            failed = True
    if failed:
        raise typer.Exit(2)


def workers(jobs: int | None, scheduler: str | None = None) -> Workers:
    return Workers(jobs, _bar if sys.stderr.isatty() else _lines, scheduler)


def _bar(results: Iterable[Item], label: str, total: int) -> Iterable[Item]:
    from rich.console import Console
    from rich.progress import track

    return track(results, label, total, console=Console(stderr=True))


def _lines(results: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """For a log file: a line every few seconds."""
    started = told = time.monotonic()
    for done, result in enumerate(results, 1):
        if (now := time.monotonic()) - told > 5:
            log.info(
                f"{label}: {done} of {total}, {(now - started) * (total / done - 1):.0f} s left"
            )
            told = now
        yield result
