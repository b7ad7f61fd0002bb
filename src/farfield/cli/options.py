"""Options that several commands share."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from farfield.errors import FarfieldError

if TYPE_CHECKING:
    from farfield.audio import Recording
    from farfield.corpora import Corpus
    from farfield.recognition import Recognizer
    from farfield.speakers import Combination
    from farfield.types import PathLike

_RECORDING = "A file, or one file a channel as a quoted pattern or a comma-separated list."
DATA = "A folder of ID.ext or SPEAKER/**/*.ext, a Kaldi data directory or a lhotse manifest."

OneRecording = Annotated[str, Argument(metavar="RECORDING", help=_RECORDING)]
Recordings = Annotated[list[str], Argument(metavar="RECORDING...", help=_RECORDING)]
Data = Annotated[Path, Argument(metavar="DATA", help=DATA)]
Output = Annotated[Path, Option("-o", "--output", help="Where to write.")]
Array = Annotated[
    str | None,
    Option(
        help="A preset (see 'array list'), or a file with one 'x y z' row a channel, in metres."
    ),
]
Model = Annotated[
    str | None,
    Option(
        help="A model folder, an .onnx file, a hub name, 'bundled', 'gmm', or an alias: campplus "
        "(Apache-2.0), resnet34 or campplus-voxceleb (CC BY 4.0)."
    ),
]
Gallery = Annotated[Path | None, Option(help="The gallery's file. Default: in your data folder.")]
FrontEnd = Annotated[
    str,
    Option(
        help="auto, channel:N, average, delay-and-sum, mvdr, mvdr-diffuse, mvdr-mask, gsc, "
        "separate, blend, each or wpe. Chain with +, and aim a beam with @AZIMUTH or @X,Y,Z."
    ),
]
Channels = Annotated[
    str | None, Option("--use-channels", help="Only these channels, from 0, as in 0,2 or 1-4.")
]
Start = Annotated[float, Option(help="Skip this many seconds.", metavar="SECONDS")]
End = Annotated[float | None, Option(help="Stop at this many seconds.", metavar="SECONDS")]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Jobs = Annotated[int | None, Option(help="Processes to use. Default: all cores.")]
Scheduler = Annotated[
    str | None, Option(help="A Dask scheduler's address. Its workers must see the same files.")
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
AllowPipes = Annotated[
    bool, Option("--allow-pipes", help="Run the shell commands that a corpus gives for its audio.")
]
FalseAcceptRate = Annotated[
    float | None,
    Option(help="How often a stranger may be accepted. Default: 0.01 to verify, 0.05 to identify."),
]
Enroll = Annotated[Path | None, Option(help=f"People to know for this run, not a gallery. {DATA}")]
Combine = Annotated[
    str | None,
    Option(
        help="For GMM speaker models enrolled with --front-end each: "
        "data-all, data, decision or both."
    ),
]
Weights = Annotated[
    str | None,
    Option(
        "--channel-weights",
        help="For --combine decision: a number a channel, or distance:X,Y,Z,AZIMUTH with the "
        "talker's place and facing in --array's coordinates.",
    ),
]
Plot = Annotated[Path | None, Option(help="Also draw it: PNG, SVG or PDF.")]


def numbers(text: str, option: str, *counts: int) -> tuple[float, ...]:
    """Numbers typed as `4,5,3` or `4x5x3`, in one of the allowed counts if any are given."""
    try:
        values = tuple(map(float, text.replace("x", ",").replace(",", " ").split()))
    except ValueError:
        values = ()
    if (
        not values
        or not all(abs(v) < 1e9 for v in values)
        or len(values) not in (counts or [len(values)])
    ):
        amount = " or ".join(map(str, counts)) or "some"
        raise FarfieldError(f"{option} takes {amount} numbers with commas between, not '{text}'")
    return values


def channel_numbers(text: str | None) -> list[int] | None:
    if text is None:
        return None
    chosen: list[int] = []
    for part in text.replace(" ", "").split(","):
        ends = part.split("-")
        if len(ends) > 2 or not all(end.isdecimal() and len(end) < 4 for end in ends):
            raise FarfieldError(f"--use-channels takes numbers such as 0,2 or 1-4, not '{text}'")
        chosen += range(int(ends[0]), int(ends[-1]) + 1)
    return chosen


def recording_part(name: str, channels: str | None, start: float, end: float | None) -> "Recording":
    from farfield.audio import Recording

    return Recording.open(name).part(channels=channel_numbers(channels), start_s=start, end_s=end)


def corpus(data: Path | None, allow_pipes: bool) -> "Corpus | None":
    from farfield.corpora import load_corpus

    return None if data is None else load_corpus(data, allow_pipes=allow_pipes)


def check_picture(path: Path | None, inputs: "list[PathLike]") -> None:
    """Refuse, before any work, a picture that could not be saved."""
    if path:
        from farfield.reports.figures import check_figure

        check_figure(path, inputs)


def warn_if_nobody(recognizer: "Recognizer") -> None:
    if not recognizer.roster.names:
        logging.getLogger("farfield").warning(
            f"nobody is enrolled in {recognizer.gallery.path}: see 'farfield enroll'"
        )


def combination(method: str | None, weights: str | None, array: str | None) -> "Combination | None":
    from farfield.geometry import load_array
    from farfield.speakers import Combination

    if weights is None:
        return None if method is None else Combination(method)
    if not weights.startswith("distance:"):
        return Combination(method or "decision", numbers(weights, "--channel-weights"))
    if array is None:
        raise FarfieldError("weights by distance need the microphones' positions: give --array")
    *place, facing = numbers(weights.removeprefix("distance:"), "--channel-weights distance:", 4)
    return Combination(method or "decision", load_array(array).nearness(place, facing))
