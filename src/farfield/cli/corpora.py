"""embed, score and evaluate."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import farfield
from farfield.cli import options as opt
from farfield.cli.output import for_each, show, workers
from farfield.errors import FarfieldError
from farfield.files import check_output, check_output_folder

app = typer.Typer()
Trials = Annotated[Path, typer.Argument(help="Lines of 'enrolment test [label]'.")]
Side = Annotated[Path, typer.Option(help=f"{opt.DATA} Or embeddings: .npz, .ark or .scp.")]


@app.command()
def embed(
    data: opt.Data,
    output: opt.Output,
    array: opt.Array = None,
    model: opt.Model = None,
    front_end: opt.FrontEnd = "auto",
    channels: opt.Channels = None,
    allow_pipes: opt.AllowPipes = False,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Write an embedding an utterance: OUT.npz, or OUT.ark with OUT.scp for Kaldi."""
    from farfield.corpora import load_corpus
    from farfield.corpora.embeddings import files_for

    corpus = load_corpus(data, allow_pipes=allow_pipes).with_channels(opt.channel_numbers(channels))
    for file in files_for(output, corpus.ids):
        check_output(file, [*corpus.paths, array or "", model or ""])
    farfield.embed(
        corpus, model=model, front_end=front_end, array=array, workers=workers(jobs, scheduler)
    ).save(output)


@app.command()
def score(
    trials: Trials,
    enroll: Side,
    test: Side,
    output: opt.Output,
    array: opt.Array = None,
    model: opt.Model = None,
    front_end: opt.FrontEnd = "auto",
    combine: opt.Combine = None,
    weights: opt.Weights = None,
    channels: opt.Channels = None,
    allow_pipes: opt.AllowPipes = False,
    jobs: opt.Jobs = None,
    scheduler: opt.Scheduler = None,
) -> None:
    """Score a trial list. Writes lines of 'enrolment test score'."""
    from farfield.corpora import Corpus, read_trials, write_scores
    from farfield.recognition.scoring import load_data

    listed, chosen = read_trials(trials), opt.channel_numbers(channels)
    sides = [load_data(path, allow_pipes=allow_pipes) for path in dict.fromkeys([enroll, test])]
    sides = [side.with_channels(chosen) if isinstance(side, Corpus) else side for side in sides]
    audio = [path for side in sides if isinstance(side, Corpus) for path in side.paths]
    check_output(output, [trials, enroll, test, array or "", model or "", *audio])
    scores = farfield.score(
        listed,
        enroll=sides[0],
        test=sides[-1],
        model=farfield.Model.load(model).combining(opt.combination(combine, weights, array)),
        front_end=front_end,
        array=array,
        workers=workers(jobs, scheduler),
    )
    write_scores(output, listed, scores)


@app.command()
def evaluate(
    trials: Trials,
    scores: Annotated[list[Path], typer.Argument(help="Lines of 'enrolment test score'.")],
    report: Annotated[
        Path | None, typer.Option(help="Also write one HTML file about them.")
    ] = None,
    conditions: Annotated[
        Path | None, typer.Option(help="Lines of 'test condition', for the report.")
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(help="Save the report's figures in this new folder.")
    ] = None,
    kind: Annotated[str, typer.Option("--figure-format", help="png, svg or pdf.")] = "png",
    as_json: opt.Json = False,
) -> None:
    """EER with its 95 % interval, minDCF08, minDCF10 and Cllr of each score file."""
    from farfield.corpora import read_conditions, read_scores, read_trials

    listed = read_trials(trials)
    if (targets := listed.targets) is None:
        raise FarfieldError(f"{trials} has no labels: each trial needs target or nontarget")
    speakers, systems = listed.speakers(), {}
    if conditions and not (report or figures):
        raise FarfieldError("--conditions breaks the report down: give --report too")
    labels = read_conditions(conditions, listed) if conditions else None
    if report:
        check_output(report, [trials, *scores, conditions or ""])
    if figures:
        check_output_folder(figures)

    def answer(path: Path) -> None:
        values = read_scores(path, listed)
        found = farfield.evaluate(values, targets, speakers)
        if report or figures:
            systems[str(path)] = values
        interval = " ({:.2%} to {:.2%})".format(*found.eer_interval) if found.eer_interval else ""
        text = (
            f"{path}: EER {found.eer:.2%}{interval}, minDCF08 {found.min_dcf08:.3f}, "
            f"minDCF10 {found.min_dcf10:.3f}, Cllr {found.cllr:.3f}"
        )
        show({"scores": str(path), **asdict(found)}, text, as_json)

    for_each(scores, answer)
    if systems:
        from farfield.reports import evaluation_report

        page = evaluation_report(listed, systems, labels)
        if figures:
            page.save_figures(figures, kind)
        if report:
            page.save(report)
