"""A front end: from a recording's channels to one signal a talker, a stretch at a time."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from farfield.audio import Recording, resample
from farfield.errors import FarfieldError, listed
from farfield.features import Speech
from farfield.frontend.field import RATE, STFT, Field
from farfield.frontend.health import Fault, clipped_share, find_faults
from farfield.frontend.stages import AIMED, STAGES
from farfield.geometry import MicArray
from farfield.localization import Bearing
from farfield.types import Real
from farfield.workers import one_thread

log = logging.getLogger("farfield")

STRETCH_S = 20.0  # the last stretch may be half as long again
_NUMBER = r"-?\d+(?:\.\d+)?"
_STEP = re.compile(rf"channel:(\d+)|([a-z-]+)(?:@({_NUMBER}(?:,{_NUMBER}){{0,2}}))?")


@dataclass(frozen=True, eq=False)
class Voice:
    """One (samples,) signal at 16 kHz, where it holds speech, and where it came from."""

    signal: Real
    speech: Speech
    bearing: Bearing | None


@dataclass(frozen=True, eq=False)
class Stretch:
    """What a front end made of some seconds: at least one voice, the most prominent first."""

    start_s: float
    voices: list[Voice]
    faults: list[Fault]


@dataclass(frozen=True)
class FrontEnd:
    """Stages in a row, each a name with its numbers: a channel, or where to aim."""

    text: str
    steps: tuple[tuple[str, tuple[float, ...]], ...]

    @classmethod
    def parse(cls, text: "str | FrontEnd") -> "FrontEnd":
        """From text such as `auto`, `channel:2`, `wpe+mvdr` or `delay-and-sum@45`."""
        if isinstance(text, FrontEnd):
            return text
        steps = []
        for part in text.lower().replace(" ", "").split("+"):
            step = _STEP.fullmatch(part)
            if not step or (step[2] and step[2] not in STAGES):
                raise FarfieldError(f"no front end '{part}'; choose channel:N, {listed(STAGES)}")
            if step[3] and step[2] not in AIMED:
                raise FarfieldError(f"'{step[2]}' cannot be aimed; only {listed(AIMED)} can")
            numbers = (step[1] or step[3] or "").split(",")
            steps.append((step[2] or "channel", tuple(float(n) for n in numbers if n)))
        return cls(text, tuple(steps))

    def hear(self, recording: Recording, array: MicArray | None = None) -> Iterator[Stretch]:
        """The voices in each stretch of a recording. Faulty channels are logged, once each."""
        name, numbers = self.steps[0]
        recording, mics = microphones(
            recording, array, int(numbers[0]) if name == "channel" else None
        )
        told: set[Fault] = set()
        start_s = 0.0
        for samples in stretches(recording):
            with one_thread():
                field, faults = healthy_field(samples, recording, mics)
                voices = self.voices(field)
            silent = mics is not None and any(fault.kind == "dead" for fault in faults)
            if silent:  # more often a wrong channel layout than a broken microphone
                voices = [replace(voice, bearing=None) for voice in voices]
            for fault in sorted(set(faults) - told, key=lambda fault: fault.channel):
                reason = "; the array expects a microphone there, so no direction is given"
                log.warning(
                    f"{recording.name}: {fault}{reason * (silent and fault.kind == 'dead')}"
                )
            told.update(faults)
            yield Stretch(start_s, voices, faults)
            start_s += samples.shape[1] / recording.rate

    def voices(self, field: Field) -> list[Voice]:
        """Run the stages. If several channels are left at the end, the first is heard."""
        fields = [field]
        for name, numbers in self.steps:
            fields = [after for before in fields for after in _run(name, numbers, before)]
        fields = [each if each.channels == 1 else each.rows([0]) for each in fields]
        return [Voice(each.samples[0], each.speech[0], each.bearing) for each in fields]


def _run(name: str, numbers: tuple[float, ...], field: Field) -> list[Field]:
    if field.length < STFT.size or (field.channels == 1 and name != "wpe"):
        return [field]
    if name != "channel":
        return STAGES[name](field, numbers)
    if numbers[0] not in field.numbers:
        raise FarfieldError(f"channel {numbers[0]:g} is not among {listed(field.numbers)}")
    return [field.rows([field.numbers.index(int(numbers[0]))])]


def microphones(
    recording: Recording, array: MicArray | None, only: int | None = None
) -> tuple[Recording, Real | None]:
    """The channels that are microphones, or just channel `only`, and their positions."""
    if recording.total_channels == 1:
        return recording, None
    placed = array and array.place(recording.total_channels, recording.channels, recording.name)
    if only is not None:
        return recording.part(channels=[only]), None
    if not placed:
        return recording, None
    return recording.part(channels=list(placed)), np.array(list(placed.values()))


def stretches(recording: Recording, seconds: float = STRETCH_S) -> Iterator[Real]:
    """Blocks of about `seconds`: a short remainder joins the block before it."""
    held = None
    for block in recording.blocks(seconds):
        if held is not None and block.shape[1] <= held.shape[1] / 2:
            block = np.concatenate([held, block], axis=1)
        elif held is not None:
            yield held
        held = block
    if held is not None:
        yield held


def healthy_field(
    samples: Real, recording: Recording, mics: Real | None
) -> tuple[Field, list[Fault]]:
    """A block of the recording at 16 kHz, without its offsets and its faulty channels."""
    clipped = clipped_share(samples)
    samples = resample(samples - samples.mean(axis=1, keepdims=True), recording.rate, RATE)
    samples = np.ascontiguousarray(samples)
    faults = find_faults(samples, clipped)
    samples[[fault.channel for fault in faults if fault.kind == "inverted"]] *= -1
    spoilt = {fault.channel for fault in faults if fault.kind != "inverted"}
    field = Field(samples, mics, numbers=recording.channels)
    if spoilt:
        field = field.rows([row for row in range(len(samples)) if row not in spoilt])
    return field, [replace(fault, channel=recording.channels[fault.channel]) for fault in faults]
