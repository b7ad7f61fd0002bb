"""A front end: from a recording's channels to one signal a talker, a stretch at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from farfield.audio import Recording
from farfield.errors import FarfieldError, listed
from farfield.features import Speech
from farfield.frontend.echo import is_loudspeaker
from farfield.frontend.field import STFT, Field
from farfield.frontend.health import Fault
from farfield.frontend.intake import Intake, fields
from farfield.frontend.stages import AIMED, STAGES
from farfield.geometry import MicArray
from farfield.localization import Bearing
from farfield.types import Real
from farfield.workers import one_thread

_NUMBER = r"-?\d+(?:\.\d+)?"
_STEP = re.compile(rf"channel:(\d+)|([a-z-]+)(?:@({_NUMBER}(?:,{_NUMBER}){{0,2}}))?")


@dataclass(frozen=True, eq=False)
class Voice:
    """One (samples,) signal at 16 kHz, where it holds speech, and where it came from.

    Attributes:
        views: The same talker in several channels, each with its number and weight. If there are
            any, they are what is embedded.
    """

    signal: Real
    speech: Speech
    bearing: Bearing | None
    views: tuple[tuple[int, float, "Voice"], ...] = ()

    @classmethod
    def of(cls, field: Field) -> "Voice":
        """Of several channels the first is heard, unless the field has weights for them."""
        if field.weights is None:
            first = field if field.channels == 1 else field.rows([0])
            return cls(first.samples[0], first.speech[0], first.bearing)
        each = [cls(*heard, field.bearing) for heard in zip(field.samples, field.speech)]
        clearest = max(each, key=lambda voice: voice.speech.purity)
        views = zip(field.numbers, field.weights, each)
        spoken = [view for view in views if view[2].speech.seconds >= clearest.speech.seconds / 4]
        return replace(clearest, views=tuple(spoken))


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

    def hear(
        self, recording: Recording, array: MicArray | None = None, *, warn: bool = True
    ) -> Iterator[Stretch]:
        """The voices in each stretch of a recording. `warn` logs faulty channels, once each."""
        intake = self.intake(recording, array)
        intake.warn = warn
        align = self.steps[0][0] in ("auto", "blend", "each", "separate")
        for start_s, field, faults in fields(intake, align=align):
            yield Stretch(start_s, self.voices(field), faults)

    def intake(self, recording: Recording, array: MicArray | None) -> Intake:
        name, numbers = self.steps[0]
        return Intake(recording, array, int(numbers[0]) if name == "channel" else None)

    def voices(self, field: Field) -> list[Voice]:
        made = [field]
        with one_thread():
            for name, numbers in self.steps:
                made = [after for before in made for after in _run(name, numbers, before)]
            people = [each for each in made if not is_loudspeaker(each.bearing, field)]
            voices = [Voice.of(each) for each in people or [Field(0 * made[0].samples[0])]]
        return voices if field.placed else [replace(voice, bearing=None) for voice in voices]


def _run(name: str, numbers: tuple[float, ...], field: Field) -> list[Field]:
    if field.length < STFT.size or (field.channels == 1 and name not in ("wpe", "each")):
        return [field]
    if name != "channel":
        return STAGES[name](field, numbers)
    if numbers[0] not in field.numbers:
        raise FarfieldError(f"channel {numbers[0]:g} is not among {listed(field.numbers)}")
    return [field.rows([field.numbers.index(int(numbers[0]))])]
