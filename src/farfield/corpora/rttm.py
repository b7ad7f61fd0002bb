"""Turns of speech, and NIST's RTTM file of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from farfield.files import replacing
from farfield.types import PathLike


@dataclass(frozen=True)
class Turn:
    """`overlap` tells whether somebody else speaks during part of it."""

    start_s: float
    end_s: float
    speaker: str
    azimuth_deg: float | None
    overlap: bool


def write_rttm(path: PathLike, turns: Sequence[Turn], recording: str) -> None:
    """RTTM has no quoting, so spaces in a name become underscores. Two names never become one."""
    labels = {turn.speaker: turn.speaker for turn in turns if _word(turn.speaker) == turn.speaker}
    for turn in turns:
        label = _word(turn.speaker)
        while turn.speaker not in labels and label in labels.values():
            label += "_"
        labels.setdefault(turn.speaker, label)
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(
            f"SPEAKER {_word(recording)} 1 {turn.start_s:.3f} {turn.end_s - turn.start_s:.3f} "
            f"<NA> <NA> {labels[turn.speaker]} <NA> <NA>\n"
            for turn in turns
        )


def _word(name: str) -> str:
    """Readers take ;; for a comment, a leading quote for quoting, and <NA> for no name."""
    return re.sub(r'\s|;;|^"|^<(?=NA>$)', "_", name)
