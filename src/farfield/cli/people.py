"""enroll, verify, identify, enhance and speakers."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import farfield
from farfield.cli import options as opt
from farfield.cli.output import for_each, show, show_result, workers

if TYPE_CHECKING:
    from farfield.recognition import Speaker

app = typer.Typer()
speakers = typer.Typer(help="List, rename or erase enrolled people.", no_args_is_help=True)


@app.command()
def enroll(
    name: str,
    recordings: opt.Recordings,
    array: opt.Array = None,
    model: opt.Model = None,
    gallery: opt.Gallery = None,
    front_end: opt.FrontEnd = "auto",
    channels: opt.Channels = None,
    start: opt.Start = 0,
    end: opt.End = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
) -> None:
    """Store a person's voice, or add to it. Twenty seconds of speech are good."""
    from farfield.audio.sources import AUDIO_SUFFIXES

    if Path(name).suffix.lower() in AUDIO_SUFFIXES and Path(name).is_file():
        raise farfield.FarfieldError(f"{name} is a recording: the person's name comes first")
    recognizer = farfield.Recognizer(model, gallery=gallery, array=array, front_end=front_end)
    parts = [opt.recording_part(each, channels, start, end) for each in recordings]
    _show_speaker(recognizer.enroll(name, *parts), as_json)


@app.command()
def verify(
    name: str,
    recordings: opt.Recordings,
    array: opt.Array = None,
    model: opt.Model = None,
    gallery: opt.Gallery = None,
    front_end: opt.FrontEnd = "auto",
    false_accept_rate: opt.FalseAcceptRate = None,
    combine: opt.Combine = None,
    weights: opt.Weights = None,
    channels: opt.Channels = None,
    start: opt.Start = 0,
    end: opt.End = None,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
) -> None:
    """Check that NAME speaks in each recording. Exit status 1 if not."""
    recognizer = farfield.Recognizer(
        model,
        gallery=gallery,
        array=array,
        front_end=front_end,
        false_accept_rate=false_accept_rate,
        combine=opt.combination(combine, weights, array),
    )
    name, results = recognizer.known_name(name), []

    def answer(recording: str) -> None:
        results.append(recognizer.verify(name, opt.recording_part(recording, channels, start, end)))
        show_result(results[-1], recording, f"not {name}", as_json, accepted=results[-1].accepted)

    for_each(recordings, answer)
    raise typer.Exit(0 if all(result.accepted for result in results) else 1)


@app.command()
def identify(
    recordings: opt.Recordings,
    enroll: opt.Enroll = None,
    array: opt.Array = None,
    model: opt.Model = None,
    gallery: opt.Gallery = None,
    front_end: opt.FrontEnd = "auto",
    false_accept_rate: opt.FalseAcceptRate = None,
    combine: opt.Combine = None,
    weights: opt.Weights = None,
    channels: opt.Channels = None,
    start: opt.Start = 0,
    end: opt.End = None,
    allow_pipes: opt.AllowPipes = False,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
) -> None:
    """Name every talker in each recording, or call them unknown."""
    recognizer = farfield.Recognizer(
        model,
        gallery=gallery,
        array=array,
        front_end=front_end,
        enroll=opt.corpus(enroll, allow_pipes),
        false_accept_rate=false_accept_rate,
        combine=opt.combination(combine, weights, array),
        workers=workers(jobs),
    )
    opt.warn_if_nobody(recognizer)

    def answer(recording: str) -> None:
        result = recognizer.identify(opt.recording_part(recording, channels, start, end))
        show_result(result, recording, "unknown", as_json)

    for_each(recordings, answer)


@app.command()
def enhance(
    recording: opt.OneRecording,
    output: opt.Output,
    each_talker: Annotated[
        bool, typer.Option("--each-talker", help="One file a talker: OUT-1.wav, OUT-2.wav, ...")
    ] = False,
    array: opt.Array = None,
    front_end: opt.FrontEnd = "auto",
    channels: opt.Channels = None,
    start: opt.Start = 0,
    end: opt.End = None,
    as_json: opt.Json = False,
) -> None:
    """Write what the recogniser hears, at 16 kHz."""
    part = opt.recording_part(recording, channels, start, end)
    files = farfield.enhance(
        part, output, front_end=front_end, array=array, each_talker=each_talker
    )
    names = [str(file) for file in files]
    show({"recording": recording, "files": names}, "\n".join(names) or "no talkers", as_json)


@speakers.command("list")
def list_speakers(gallery: opt.Gallery = None, as_json: opt.Json = False) -> None:
    """Everyone who is enrolled."""
    for speaker in farfield.Gallery(gallery).speakers():
        _show_speaker(speaker, as_json)


@speakers.command()
def rename(old: str, new: str, gallery: opt.Gallery = None) -> None:
    """Give a person another name."""
    farfield.Gallery(gallery).rename(old, new)


@speakers.command()
def remove(name: str, gallery: opt.Gallery = None) -> None:
    """Erase a person's audio and embeddings."""
    farfield.Gallery(gallery).remove(name)


def _show_speaker(speaker: "Speaker", as_json: bool) -> None:
    recordings = f"{speaker.recordings} recording{'s' * (speaker.recordings != 1)}"
    text = f"{speaker.speaker}: {speaker.speech_s:.1f} s of speech in {recordings}"
    show(asdict(speaker), text, as_json)
