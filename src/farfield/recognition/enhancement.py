"""Writing out what the recogniser hears."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from farfield.audio import Recording, RecordingLike
from farfield.audio.writing import audio_writer
from farfield.files import check_output
from farfield.frontend import RATE, FrontEnd
from farfield.geometry import ArrayLike, load_array
from farfield.recognition.model import Model
from farfield.recognition.voiceprints import Lineup
from farfield.types import PathLike


def enhance(
    recording: RecordingLike,
    output: PathLike,
    *,
    rate: int | None = None,
    front_end: str | FrontEnd = "auto",
    array: ArrayLike | None = None,
    each_talker: bool = False,
) -> list[Path]:
    """Write the sum of the talkers at 16 kHz, or each as OUTPUT-1, OUTPUT-2 and so on."""
    recording, output = Recording.open(recording, rate), Path(output)
    stretches = FrontEnd.parse(front_end).hear(
        recording, None if array is None else load_array(array)
    )
    lineup = Lineup(Model.load().embedder) if each_talker else None
    with ExitStack() as files:
        writers, written = {}, 0

        def add_file(path: Path) -> None:
            check_output(path, recording.paths)
            writers[path] = files.enter_context(audio_writer(path, RATE, 1))
            writers[path](np.zeros(written, np.float32))

        if lineup is None:
            add_file(output)
        for stretch in stretches:
            places = lineup.add(stretch.voices) if lineup else [0] * len(stretch.voices)
            while lineup and len(writers) < len(lineup.talkers):
                add_file(output.with_stem(f"{output.stem}-{len(writers) + 1}"))
            silence = np.zeros_like(stretch.voices[0].signal)
            for index, write in enumerate(writers.values()):
                own = (v.signal for v, place in zip(stretch.voices, places) if place == index)
                write(sum(own, silence))
            written += len(silence)
    return list(writers)
