"""A report on every channel of a recording."""

from dataclasses import dataclass

import numpy as np

from farfield.audio import Recording
from farfield.frontend.health import CLIPPED_SHARE, clipped_share
from farfield.frontend.intake import Intake, stretches
from farfield.geometry import MicArray


@dataclass(frozen=True)
class ChannelReport:
    """The level is relative to full scale; None for a silent channel."""

    channel: int
    level_db: float | None
    faults: list[str]


def check_channels(recording: Recording, array: MicArray | None = None) -> list[ChannelReport]:
    """What is wrong with each microphone, anywhere in the recording."""
    intake = Intake(recording, array)
    faults: dict[int, set[str]] = {channel: set() for channel in intake.numbers}
    energy, length = np.zeros(len(faults)), 0
    for block in stretches(intake.recording):
        for fault in intake.checked(block)[1]:
            faults[fault.channel].add(fault.kind)
        samples = block[: len(faults)]
        power = samples.var(axis=1)
        # The front end must keep the least bad channel, but a report need not spare it.
        for row in np.flatnonzero((clipped_share(samples) > CLIPPED_SHARE) & (power > 0)):
            if "dead" not in (found := faults[intake.numbers[row]]):
                found.add("clipped")
        energy, length = energy + power * samples.shape[1], length + samples.shape[1]
    return [
        ChannelReport(channel, float(10 * np.log10(total / length)), sorted(found))
        if total
        else ChannelReport(channel, None, ["dead"])
        for (channel, found), total in zip(faults.items(), energy)
    ]
