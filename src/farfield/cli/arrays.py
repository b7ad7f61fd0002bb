"""array list, array show and array check."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import farfield
from farfield.cli import options as opt
from farfield.cli.output import show
from farfield.files import check_output

if TYPE_CHECKING:
    from farfield.geometry import MicArray

app = typer.Typer(help="Look at arrays, and check their channels.", no_args_is_help=True)


@app.command("list")
def list_presets(as_json: opt.Json = False) -> None:
    """The presets. Wherever an array is asked for, add ,rotate=DEGREES or ,mirror to its name."""
    from farfield.geometry import PRESETS

    for array in PRESETS.values():
        show(_fields(array), _summary(array), as_json)


@app.command("show")
def show_array(
    name: Annotated[str, typer.Argument(metavar="ARRAY", help="A preset or a geometry file.")],
    output: Annotated[Path | None, Option("-o", "--output", help="Draw: PNG, SVG or PDF.")] = None,
    azimuth: Annotated[float, Option(help="Where the beam is steered, in degrees.")] = 90,
    elevation: float = 0,
    frequency: Annotated[float, Option(min=0, help="Of the beam pattern, in Hz.")] = 2000,
    as_json: opt.Json = False,
) -> None:
    """Positions and aliasing frequency; with -o, a drawing of the layout and the beam pattern."""
    array = farfield.load_array(name)
    if output:
        from farfield.reports import draw_array, save_figure

        check_output(output, [array.name])
        save_figure(draw_array(array, azimuth, elevation, frequency), output)
    rows = [
        f"  channel {channel}: {x:8.4f} {y:8.4f} {z:8.4f}"
        for channel, (x, y, z) in zip(array.channels, array.positions.round(4) + 0.0)
    ]
    show(_fields(array), "\n".join([_summary(array), *rows]), as_json)


@app.command()
def check(
    recording: opt.OneRecording,
    array: opt.Array = None,
    channels: opt.Channels = None,
    start: opt.Start = 0,
    end: opt.End = None,
    as_json: opt.Json = False,
) -> None:
    """Each channel's level, and which are dead, clipped, duplicated, inverted or only noise."""
    from farfield.frontend import check_channels

    part = opt.recording_part(recording, channels, start, end)
    for report in check_channels(part, farfield.load_array(array) if array else None):
        level = "silent" if report.level_db is None else f"{report.level_db:.0f} dB"
        text = f"channel {report.channel}: {', '.join(report.faults) or 'ok'} ({level})"
        show({"recording": recording, **asdict(report)}, text, as_json)


def _fields(array: "MicArray") -> dict[str, Any]:
    return {
        "array": array.name,
        "channels": array.channels,
        "stream_channels": array.stream_channels,
        "positions_m": array.positions.tolist(),
        "aperture_m": array.aperture_m,
        "aliasing_hz": array.aliasing_hz if len(array) > 1 else None,
    }


def _summary(array: "MicArray") -> str:
    return (
        f"{array.name}: {len(array)} microphones in {array.stream_channels} channels, "
        f"{100 * array.aperture_m:.1f} cm across, aliasing above {array.aliasing_hz:.0f} Hz"
    )
