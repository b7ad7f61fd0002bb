"""From a recording to sound that stages can work on: its microphones, checked, at 16 kHz."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat

import numpy as np

from farfield.audio import Recording, resample
from farfield.frontend.alignment import aligned
from farfield.frontend.echo import without_playback
from farfield.frontend.field import RATE, Field
from farfield.frontend.health import Fault, clipped_share, find_faults
from farfield.geometry import MicArray
from farfield.localization.sources import is_compact
from farfield.types import Real
from farfield.workers import one_thread

log = logging.getLogger("farfield")

STRETCH_S = 20.0  # the last stretch may be half as long again


class Intake:
    """Prepares the blocks of one recording or stream, and logs each faulty channel once.

    Attributes:
        recording: Just the channels that are needed: the microphones, then the playback.
        mics: The microphones' positions, if known.
    """

    def __init__(
        self, recording: Recording, array: MicArray | None, only: int | None = None
    ) -> None:
        self.numbers, self.mics, playback = recording.channels, None, []
        self._told: set[Fault] = set()
        self.warn = True
        if recording.total_channels > 1 and array:
            placed = array.place(recording.total_channels, recording.channels, recording.name)
            self.numbers, self.mics = tuple(placed), np.array(list(placed.values()))
            playback = array.playback_among(recording.total_channels, recording.channels)
        if recording.total_channels > 1 and only is not None:
            self.numbers, self.mics = (only,), None
        self.recording = recording.part(channels=[*self.numbers, *sorted({*playback} - {only})])

    def checked(self, block: Real) -> tuple[Field, list[Fault]]:
        """(channels, samples) at 16 kHz, without their offsets, faulty channels and playback."""
        count, block = len(self.numbers), np.ascontiguousarray(block)
        clipped = clipped_share(block[:count])
        block = resample(block - block.mean(axis=1, keepdims=True), self.recording.rate, RATE)
        samples = np.ascontiguousarray(block[:count])
        faults = find_faults(samples, clipped)
        samples[[fault.channel for fault in faults if fault.kind == "inverted"]] *= -1
        field = Field(samples, self.mics, numbers=self.numbers)
        if spoilt := {fault.channel for fault in faults if fault.kind != "inverted"}:
            field = field.rows([row for row in range(count) if row not in spoilt])
        faults = [replace(fault, channel=self.numbers[fault.channel]) for fault in faults]
        return without_playback(field, block[count:]), faults

    def __call__(self, block: Real) -> tuple[Field, list[Fault]]:
        with one_thread():
            field, faults = self.checked(block)
        for fault in faults:
            # More often a wrong channel layout than a broken microphone.
            if doubt := self.mics is not None and fault.kind == "dead":
                field.placed = False
            if self.warn and fault not in self._told:
                reason = "; the array expects a microphone there, so no direction is given"
                log.warning(f"{self.recording.name}: {fault}{reason * doubt}")
        self._told.update(faults)
        return field, faults


def fields(intake: Intake, *, align: bool = False) -> Iterator[tuple[float, Field, list[Fault]]]:
    """Each stretch of a recording, with its start in seconds.

    Args:
        align: Allow for channels from several recorders, unless they are one compact array.
    """
    start_s, blocks, rate = 0.0, stretches(intake.recording), intake.recording.rate
    align &= len(intake.recording.channels) == len(intake.numbers) > 1 and not is_compact(
        intake.mics
    )
    for block, moved in aligned(blocks, rate) if align else zip(blocks, repeat(False)):
        field, faults = intake(block)
        if moved:  # the delays that told a direction are gone
            field.mics, field.placed = None, False
        yield start_s, field, faults
        start_s += block.shape[1] / rate


def stretches(recording: Recording) -> Iterator[Real]:
    """Blocks of about `STRETCH_S`: a short remainder joins the block before it."""
    held = None
    for block in recording.blocks(STRETCH_S):
        if held is not None and block.shape[1] <= held.shape[1] / 2:
            block = np.concatenate([held, block], axis=1)
        elif held is not None:
            yield held
        held = block
    if held is not None:
        yield held
