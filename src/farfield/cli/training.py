"""train, adapt and simulate."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import farfield
from farfield.cli import options as opt
from farfield.cli.output import show, workers
from farfield.errors import FarfieldError, listed

if TYPE_CHECKING:
    from farfield.recognition import Model

app = typer.Typer()
_VIEWS = (
    "Comma-separated views: clean, telephone, near, rooms, noise, babble, rival, room, hall. "
    "Add :FRONT_END to hear a room with an array, and *SHARE for part of the corpus."
)
Size = Annotated[int | None, Option(help="Default: the preset's.")]
Views = Annotated[str | None, Option(help=_VIEWS)]
Ratio = Annotated[
    str | None, Option(help="The talker's level over it in dB: 5, or a range as -5,5.")
]


@app.command()
def train(
    data: opt.Data,
    output: opt.Output,
    preset: Annotated[
        str, Option(help="default, quick, gmm-ubm, or thesis (2048 components).")
    ] = "default",
    components: Size = None,
    ivector_dims: Size = None,
    lda_dims: Size = None,
    speaker_rank: Size = None,
    channel_rank: Annotated[
        int | None, Option(help="Make PLDA's residual a subspace of this rank plus a diagonal.")
    ] = None,
    full_covariance: Annotated[bool, Option("--full-covariance", help="For the UBM.")] = False,
    warp: Annotated[bool, Option("--warp", help="Feature warping over 300 frames.")] = False,
    compensate: Annotated[
        str | None, Option(help="Reverberation compensation: T[,A,B,TILT], as in 0.032,1,0.1,0.9.")
    ] = None,
    extractor_sees: Views = None,
    plda_sees: Views = None,
    calibration_sees: Views = None,
    cache: Annotated[Path | None, Option(help="Keep checkpoints here, for later runs.")] = None,
    seed: opt.Seed = 0,
    allow_pipes: opt.AllowPipes = False,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Train a model. After a kill, the same command goes on where it stopped."""
    from farfield.corpora import load_corpus
    from farfield.features import Compensation
    from farfield.training import PRESETS

    if preset not in PRESETS:
        raise FarfieldError(f"no preset '{preset}'; choose {listed(PRESETS)}")
    changes: dict[str, Any] = {
        "components": components,
        "ivector_dims": ivector_dims,
        "lda_dims": lda_dims,
        "speaker_rank": speaker_rank,
        "channel_rank": channel_rank,
        "full_covariance": full_covariance,
        "extractor_sees": _views(extractor_sees),
        "plda_sees": _views(plda_sees),
        "calibration_sees": _views(calibration_sees),
        "sampling": replace(PRESETS[preset].sampling, seed=seed),
    }
    settings = replace(PRESETS[preset], **{k: v for k, v in changes.items() if v is not None})
    robust: dict[str, Any] = {"normalization": "warp", "window_frames": 300} if warp else {}
    if compensate:
        robust["compensation"] = Compensation(*opt.numbers(compensate, "--compensate", 1, 2, 3, 4))
    settings = replace(settings, features=tuple(replace(f, **robust) for f in settings.features))
    corpus = load_corpus(data, allow_pipes=allow_pipes)
    _show_model(
        farfield.train(corpus, output, settings, workers=workers(jobs, scheduler), cache=cache),
        as_json,
    )


@app.command()
def adapt(
    data: opt.Data,
    output: opt.Output,
    model: opt.Model = None,
    views: Annotated[str, Option(help=_VIEWS)] = "clean,rooms,noise",
    labels: Annotated[bool, Option(help="Use the corpus's speaker labels, if it has any.")] = True,
    seed: opt.Seed = 0,
    allow_pipes: opt.AllowPipes = False,
    as_json: opt.Json = False,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Fit a model's scoring and calibration to your own speech."""
    from farfield.corpora import load_corpus

    adapted = farfield.adapt(
        load_corpus(data, allow_pipes=allow_pipes),
        output,
        model=model,
        views=views.split(","),
        labels=labels,
        seed=seed,
        workers=workers(jobs, scheduler),
    )
    _show_model(adapted, as_json)


@app.command()
def simulate(
    data: opt.Data,
    output: opt.Output,
    room: Annotated[str, Option(help="random, or the thesis's room or hall.")] = "random",
    array: opt.Array = None,
    rt60: Annotated[float | None, Option(help="In seconds. Default: the room's own.")] = None,
    pattern: Annotated[str | None, Option(help="The microphones' directivity.")] = None,
    responses: Annotated[Path | None, Option(help="A folder of measured responses to use.")] = None,
    rival: Ratio = None,
    noise: Ratio = None,
    diffuse: Ratio = None,
    noises: Annotated[Path | None, Option(help="A folder of recordings for --noise.")] = None,
    rate: int = 16_000,
    seed: opt.Seed = 0,
    allow_pipes: opt.AllowPipes = False,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Play a corpus through rooms into an array, with a manifest of the truth."""
    from farfield.corpora import load_corpus

    simulation = farfield.Simulation(
        room=room,
        array=array,
        rt60_s=rt60,
        pattern=pattern,
        responses=responses,
        rival_db=_range(rival, "--rival"),
        noise_db=_range(noise, "--noise"),
        diffuse_db=_range(diffuse, "--diffuse"),
        noises=noises,
        rate=rate,
        seed=seed,
    )
    corpus = load_corpus(data, allow_pipes=allow_pipes)
    manifest = farfield.simulate(corpus, output, simulation, workers=workers(jobs, scheduler))
    print(f"{output}: {len(manifest)} recordings")


def _views(text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(text.split(","))


def _range(text: str | None, option: str) -> tuple[float, float] | None:
    values = () if text is None else opt.numbers(text, option, 1, 2)
    return (min(values), max(values)) if values else None


def _show_model(model: "Model", as_json: bool) -> None:
    rates = model.notes.get("held_out_eer", {})
    measured = listed(f"{view} {eer:.1%}" for view, eer in rates.items())
    text = model.source + (f": EER on held-out speakers: {measured}" if rates else "")
    show({"model": model.source, "held_out_eer": rates}, text, as_json)
