"""locate, diarize and listen."""

import os
import signal
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import farfield
from farfield.cli import options as opt
from farfield.cli.output import for_each, log, show, show_result, workers
from farfield.errors import FarfieldError, listed
from farfield.files import check_output

if TYPE_CHECKING:
    from farfield.audio import Recording

app = typer.Typer()
_METHODS = (
    "srp-phat, linear-intersection, linear-intersection-corrected, spherical-intersection, "
    "spherical-interpolation, or joint: steer a beam and score the enrolled people."
)


@app.command()
def locate(
    recordings: opt.Recordings,
    array: opt.Array = None,
    sources: Annotated[int | None, Option(help="How many talkers. Default: counted.")] = None,
    method: Annotated[str, Option(help=_METHODS)] = "srp-phat",
    speaker: Annotated[str | None, Option(help="Find just this enrolled person.")] = None,
    track: Annotated[bool, Option("--track", help="Also print each talker's track.")] = False,
    plot: opt.Plot = None,
    enroll: opt.Enroll = None,
    model: opt.Model = None,
    gallery: opt.Gallery = None,
    channels: opt.Channels = None,
    start: opt.Start = 0,
    end: opt.End = None,
    allow_pipes: opt.AllowPipes = False,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
) -> None:
    """Find, count and track the talkers, or find one by name."""
    from farfield.frontend.locating import placed_microphones

    if plot and len(recordings) > 1:
        raise FarfieldError("--plot draws one recording, but several were given")
    by_voice = bool(speaker) or method == "joint"
    if by_voice and (sources or track or (method != "joint" and (plot or method != "srp-phat"))):
        raise FarfieldError(
            "finding a voice takes no --sources, no --track and no --method but joint, which "
            "alone has a --plot"
        )
    if not by_voice and (enroll or model or gallery):
        raise FarfieldError("--enroll, --model and --gallery go with --speaker or --method joint")
    if by_voice:
        corpus = opt.corpus(enroll, allow_pipes)
        recognizer = farfield.Recognizer(
            model, gallery=gallery, array=array, enroll=corpus, workers=workers(jobs)
        )
        speaker = speaker and recognizer.known_name(speaker)

    def answer(name: str) -> None:
        recording = opt.recording_part(name, channels, start, end)
        mics = placed_microphones(recording, array)[1]
        opt.check_picture(plot, [*recording.paths, array or ""])
        if by_voice:
            fields = _by_voice(recognizer, recording, speaker, method, plot)
        else:
            found = farfield.locate(recording, array, sources=sources, method=method)
            fields = {
                "sources": [asdict(each) for each in found.sources],
                "half_space": found.half_space,
            }
            if plot:
                from farfield.reports import draw_located, save_figure

                save_figure(draw_located(found, mics), plot)
        show({"recording": name, **fields}, _places(name, fields, track), as_json)

    for_each(recordings, answer)


def _by_voice(
    recognizer: "farfield.Recognizer",
    recording: "Recording",
    speaker: str | None,
    method: str,
    plot: Path | None,
) -> dict[str, Any]:
    if speaker and method != "joint":
        return {
            "sources": [asdict(each) for each in recognizer.verify(speaker, recording).talkers[:1]]
        }
    best = next(each for each in recognizer.steer(recording) if speaker in (None, each.speaker))
    if plot:
        from farfield.reports import draw_steered, save_figure

        save_figure(draw_steered(best), plot)
    peak = dict(zip(("azimuth_deg", "elevation_deg", "score"), best.peak))
    return {"sources": [{**peak, "position_m": None, "speaker": None, "closest": best.speaker}]}


def _places(name: str, fields: dict[str, Any], track: bool) -> str:
    def place(found: dict[str, Any]) -> str:
        if found["azimuth_deg"] is None:
            return "no direction"
        azimuth, elevation = round(found["azimuth_deg"]) % 360, round(found["elevation_deg"])
        at = found["position_m"] and ", at ({:.2f}, {:.2f}, {:.2f}) m".format(*found["position_m"])
        return f"azimuth {azimuth}°, elevation {elevation}°{at or ''}"

    count, side = len(fields["sources"]), fields.get("half_space")
    lines = [
        f"{name}: {count} talker{'s' * (count != 1)}"
        + (f" (searched towards {side})" if side else "")
    ]
    for source in fields["sources"]:
        lines.append(f"  {place(source)}")
        if "score" in source:
            who = f"most like {source['closest']}" if "closest" in source else source["speaker"]
            lines[-1] += (
                f": {who or 'the closest voice, but not a match'} (score {source['score']:.2f})"
            )
        lines += [f"    {p['time_s']:.2f} s: {place(p)}" for p in source.get("track", ()) if track]
    return "\n".join(lines)


@app.command()
def diarize(
    recording: opt.OneRecording,
    output: Annotated[Path | None, Option("-o", "--output", help="Write RTTM here.")] = None,
    enroll: opt.Enroll = None,
    speakers: Annotated[int | None, Option(help="How many people. Default: counted.")] = None,
    plot: opt.Plot = None,
    array: opt.Array = None,
    model: opt.Model = None,
    gallery: opt.Gallery = None,
    false_accept_rate: opt.FalseAcceptRate = None,
    channels: opt.Channels = None,
    start: opt.Start = 0,
    end: opt.End = None,
    allow_pipes: opt.AllowPipes = False,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
) -> None:
    """Who spoke when, and from which seat. Enrolled people get their names."""
    from farfield.corpora.rttm import write_rttm

    part, corpus = (
        opt.recording_part(recording, channels, start, end),
        opt.corpus(enroll, allow_pipes),
    )
    recognizer = farfield.Recognizer(
        model,
        gallery=gallery,
        array=array,
        enroll=corpus,
        false_accept_rate=false_accept_rate,
        workers=workers(jobs),
    )
    inputs = [
        *part.paths,
        array or "",
        model or "",
        recognizer.gallery.path,
        *(corpus.paths if corpus else []),
    ]
    if output:
        check_output(output, inputs)
    opt.check_picture(plot, inputs)
    turns = recognizer.diarize(part, speakers=speakers)
    if output:
        write_rttm(output, turns, part.stem)
    if plot:
        from farfield.reports import draw_turns, save_figure

        save_figure(draw_turns(turns, recording), plot)
    if output and not as_json:
        people = dict.fromkeys(turn.speaker for turn in turns)
        print(
            f"{output}: {len(turns)} turn{'s' * (len(turns) != 1)}, by {listed(people) or 'nobody'}"
        )
        return
    for turn in turns:
        seat = "" if turn.azimuth_deg is None else f" at {round(turn.azimuth_deg) % 360}°"
        text = f"{turn.start_s:8.2f} {turn.end_s:8.2f}  {turn.speaker}{seat}"
        show(asdict(turn), text + " (overlap)" * turn.overlap, as_json)


@app.command()
def listen(
    device: Annotated[
        str | None,
        typer.Argument(
            help="A sound device's name or number, or - for 16-bit PCM on standard input."
        ),
    ] = None,
    count: Annotated[
        int | None, Option("--channels", min=1, help="How many the stream has.")
    ] = None,
    rate: Annotated[int | None, Option(help="Of the stream, in Hz.")] = None,
    enroll: opt.Enroll = None,
    array: opt.Array = None,
    model: opt.Model = None,
    gallery: opt.Gallery = None,
    front_end: opt.FrontEnd = "auto",
    false_accept_rate: opt.FalseAcceptRate = None,
    channels: opt.Channels = None,
    allow_pipes: opt.AllowPipes = False,
    as_json: opt.Json = False,
) -> None:
    """Name each utterance of a live stream, until it ends or Ctrl-C."""
    from farfield.audio.live import Device, pcm_blocks

    recognizer = farfield.Recognizer(
        model,
        gallery=gallery,
        array=array,
        front_end=front_end,
        enroll=opt.corpus(enroll, allow_pipes),
        false_accept_rate=false_accept_rate,
    )
    count = count or (recognizer.array.stream_channels if recognizer.array else None)
    if device != "-":
        found = Device.find(device, count, rate)
        name, count, rate, blocks = found.name, found.channels, found.rate, found.blocks()
    elif count and rate:
        name, blocks = "-", pcm_blocks(sys.stdin.buffer, count)  # type: ignore[arg-type]
    else:
        raise FarfieldError("raw samples have no header: give --channels and --rate")
    opt.warn_if_nobody(recognizer)
    listener = recognizer.listener(count, rate, used=opt.channel_numbers(channels), name=name)

    told = 0

    def tell(utterances: list[Any]) -> None:
        nonlocal told
        told += len(utterances)
        for each in utterances:
            show_result(each, f"{each.start_s:.2f} to {each.end_s:.2f} s", "unknown", as_json)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            for block in blocks:
                tell(listener.feed(block))
        tell(listener.flush())
        if not told:
            log.warning(f"no speech was heard, taking the sound as {count} channels at {rate} Hz")
    except BrokenPipeError:  # the reader has had enough; nothing is left to flush at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
