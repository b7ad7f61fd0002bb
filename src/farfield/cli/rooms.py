"""room measure, room response and room map."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import farfield
from farfield.cli import options as opt
from farfield.cli.output import for_each, log, show, shown
from farfield.errors import FarfieldError
from farfield.files import check_output

if TYPE_CHECKING:
    from farfield.rooms import BandParameters, RoomParameters, Scene

app = typer.Typer(help="Simulate and measure rooms.", no_args_is_help=True)
Room = Annotated[str, Option(help="A size in metres, as 5,4,3, or the thesis's room or hall.")]
Rt60 = Annotated[float | None, Option(help="In seconds.")]
Absorption = Annotated[
    str | None, Option(help="In place of --rt60: one value, or x0,x1,y0,y1,floor,ceiling.")
]
Points = Annotated[list[str] | None, Option(help="X,Y,Z in metres. Give it once for each.")]


@app.command()
def measure(
    responses: Annotated[list[str], typer.Argument(metavar="RIR...")],
    channels: opt.Channels = None,
    as_json: opt.Json = False,
) -> None:
    """T20, T30, EDT, C50, C80, D50, STI and RASTI of impulse responses, broadband and by octave."""
    from farfield.rooms.parameters import MAX_RESPONSE_S

    def answer(name: str) -> None:
        recording = opt.recording_part(name, channels, 0, None)
        if recording.duration_s > MAX_RESPONSE_S:
            raise FarfieldError(f"{name}: an impulse response lasts at most {MAX_RESPONSE_S} s")

        def one(row: int) -> None:
            title = f"{name}, channel {recording.channels[row]}"
            if not samples[row].any():
                raise FarfieldError(f"{title} is silent")
            found = farfield.measure_response(samples[row], recording.rate)
            if found.t30_s is None:
                log.warning(
                    f"{title}: the decay is too short for T30, which needs 45 dB above the noise; "
                    f"it has {found.decay_range_db:.0f}"
                )
            fields = {"recording": name, "channel": recording.channels[row], **asdict(found)}
            show(fields, _table(title, found), as_json)

        samples = recording.read()
        for_each(range(len(samples)), one)

    for_each(responses, answer)


@app.command()
def response(
    output: opt.Output,
    room: Room = "room",
    rt60: Rt60 = None,
    absorption: Absorption = None,
    source: Points = None,
    mic: Points = None,
    array: Annotated[str | None, Option(help="An array, to be centred on the one --mic.")] = None,
    pattern: Annotated[
        str | None, Option(help="omni, subcardioid, cardioid, hypercardioid or figure-of-eight.")
    ] = None,
    facing: Annotated[str, Option(help="The microphones' AZIMUTH[,ELEVATION].")] = "90",
    rate: int = 16_000,
    duration: Annotated[float | None, Option(help="In seconds. Default: the whole decay.")] = None,
    plot: Annotated[Path | None, Option(help="Also draw them and the room: PNG, SVG, PDF.")] = None,
) -> None:
    """Write impulse responses, a channel a microphone. Several sources give OUT-1, OUT-2, ..."""
    from farfield.audio import write_audio
    from farfield.geometry import unit_vectors

    scene = _scene(room, rt60, absorption, source, mic, array, pattern)
    looks = unit_vectors(*opt.numbers(facing, "--facing", 1, 2))
    responses = scene.room.responses(
        scene.sources, scene.mics, rate, pattern=scene.pattern, facing=looks, duration_s=duration
    )
    if plot:
        from farfield.reports import draw_responses, save_figure

        check_output(plot, [array or ""])
        save_figure(draw_responses(scene, responses[0], rate), plot)
    for number, heard in enumerate(responses, 1):
        path = output if len(responses) == 1 else output.with_stem(f"{output.stem}-{number}")
        check_output(path, [array or ""])
        write_audio(path, heard, rate)


@app.command("map")
def floor_map(
    output: opt.Output,
    parameter: Annotated[str, Option(help="t20, t30, edt, c50, c80, d50, sti or rasti.")] = "c80",
    room: Room = "room",
    rt60: Rt60 = None,
    absorption: Absorption = None,
    source: Annotated[str | None, Option(help="X,Y,Z in metres.")] = None,
    height: Annotated[float, Option(help="Of the microphones, in metres.")] = 1.5,
    step: Annotated[float, Option(help="Between microphones, in metres.")] = 0.5,
) -> None:
    """Draw a parameter over the floor plan of a simulated room: PNG, SVG or PDF."""
    from farfield.reports import draw_floor_map, save_figure
    from farfield.rooms import map_parameter

    scene = _scene(room, rt60, absorption, [source] if source else None, ["0,0,0"], None, None)
    found = map_parameter(scene.room, scene.sources[0], parameter, height_m=height, step_m=step)
    save_figure(draw_floor_map(found), output)


def _scene(
    room: str,
    rt60: float | None,
    absorption: str | None,
    sources: list[str] | None,
    mics: list[str] | None,
    array: str | None,
    pattern: str | None,
) -> "Scene":
    import numpy as np

    from farfield.rooms import ROOMS, Scene, make_scene

    shape = farfield.load_array(array) if array else None
    preset = make_scene(room, shape, np.random.default_rng(0)) if room in ROOMS else None
    size = preset.room.size_m if preset else opt.numbers(room, "--room", 3)
    walls = None if absorption is None else opt.numbers(absorption, "--absorption", 1, 6)
    box = preset.room if preset and rt60 is None and not walls else farfield.Room(size, rt60, walls)
    talkers = np.array([opt.numbers(text, "--source", 3) for text in sources or ()])
    places = np.array([opt.numbers(text, "--mic", 3) for text in mics or ()])
    if shape and len(places) > 1:
        raise FarfieldError("with --array, give one --mic: the array's centre")
    if shape and mics:
        places = places + shape.positions - shape.positions.mean(axis=0)
    if preset and not sources:
        talkers = preset.sources
    if preset and not mics:
        places, pattern = preset.mics, pattern or preset.pattern
    if not len(talkers) or not len(places):
        raise FarfieldError(
            f"say where things are in {box}: give {'--mic' if sources else '--source'}"
        )
    return Scene(box, places, talkers, pattern=pattern or "omni")


def _table(title: str, found: "RoomParameters") -> str:
    def row(name: str, band: "BandParameters") -> str:
        cells = zip(vars(band).values(), [".2f", ".2f", ".2f", ".1f", ".1f", ".2f"])
        return f"{name:>9}" + "".join(f"{shown(value, form):>8}" for value, form in cells)

    verbal = f" ({found.rasti_class})" if found.rasti_class else ""
    return "\n".join(
        [
            f"{title}: STI {shown(found.sti, '.2f')}, RASTI {shown(found.rasti, '.2f')}{verbal}",
            " " * 9 + "   T20 s   T30 s   EDT s  C50 dB  C80 dB     D50",
            row("broadband", found),
            *(row(f"{centre} Hz", band) for centre, band in found.bands.items()),
        ]
    )
