"""The thesis's chapters 5 and 6: rooms, beamformers, and retraining."""

from functools import cache
from itertools import product

import numpy as np
from study import interval, shown
from verification import BASELINE, CLEAN, EXTRACTORS, ONE_MIC, OURS, PLDAS, protocol, thesis_scene

from farfield.metrics import recovery_from_error
from farfield.reports import draw_bars, draw_det, draw_histograms
from farfield.rooms import make_scene

ROOMS = ("room", "hall")
ENROLMENTS = {"matched": True, "clean": False}
BEAMS = {"none": ONE_MIC, "DS": "delay-and-sum", "DS_known_pos": "delay-and-sum@{},{},{}"}
FRONT_ENDS = BEAMS | {"MVDR": "mvdr", "MVDR, diffuse": "mvdr-diffuse", "auto": "auto"}
THEIR_BEST = {"matched": (83.4, 76.4, 83.5, 80.4), "clean": (78.5, 68.0, 80.0, 62.9)}
ADAPTED = ("rand_rooms", "rand_rooms_1")


def run(study):
    tried = protocol(study)

    @cache
    def scores(room, beam="none", model=BASELINE, enrolment="matched"):
        front_end = (
            FRONT_ENDS[beam].format(*thesis_scene(room).sources[0]) if room in ROOMS else ONE_MIC
        )
        return tried.scores(room, front_end, model, matched=ENROLMENTS[enrolment])

    @cache
    def eer(room, beam="none", model=BASELINE, enrolment="matched", group=None):
        """Without a room, the mean of both."""
        if room is None:
            return np.mean([eer(each, beam, model, enrolment, group) for each in ROOMS], axis=0)
        return tried.eer(scores(room, beam, model, enrolment), group)

    far_microphones(study, tried, scores, eer)
    beamformers(study, tried, eer)
    retraining(study, tried, eer)
    recovery(study, tried, scores, eer)


def bars(study, tried, eer, title, systems):
    """For each kind of enrolment, the EER of some {name: (beam, model)} in every condition."""
    columns = list(product((CLEAN, *ROOMS), tried.groups))
    for enrolment in ENROLMENTS:
        figures = {
            name: [eer(room, *system, enrolment, group) for room, group in columns]
            for name, system in systems.items()
        }
        series = {name: [(f[0], *interval(f)) for f in row] for name, row in figures.items()}
        figure = draw_bars(
            f"{title}, {enrolment} enrolment", "EER (%)", [",\n".join(c) for c in columns], series
        )
        study.report.figure("Whiskers are 95 % intervals.", figure)


def far_microphones(study, tried, scores, eer):
    report, sizes, rows = study.report, study.sizes, []
    report.heading("Thesis 5: one far microphone")
    report.text(
        f"{len(tried.enrolments)} enrolments of {sizes.enrolment_s:g} s and "
        f"{len(tried.tests)} tests of {sizes.test_s:g} s, in {len(tried.trials)} trials. The "
        f"models have the thesis's features, {sizes.components} components and "
        f"{sizes.ivector_dims} dimensions."
    )
    for room, enrolment in [(CLEAN, "clean"), *product(ROOMS, ENROLMENTS)]:
        for group in tried.groups:
            found = tried.evaluated(scores(room, enrolment=enrolment), group)
            figure = eer(room, enrolment=enrolment, group=group)
            rows.append(
                [
                    room,
                    enrolment,
                    group,
                    shown(figure),
                    f"{found.min_dcf08:.3f}",
                    f"{found.min_dcf10:.3f}",
                ]
            )
    report.table(
        "As Tables 5.1 to 5.3.",
        ["Test", "Enrolment", "Group", "EER %", "minDCF08", "minDCF10"],
        rows,
    )
    study.claim("Thesis 5.2", "One far microphone raises the EER", "+12.4", eer(None) - eer(CLEAN))
    study.claim("Thesis 5.2", "The hall is worse than the room", "+3.3", eer("hall") - eer("room"))
    study.claim(
        "Thesis 6.1",
        "With one microphone, clean enrolment beats matched",
        "5.0",
        eer(None) - eer(None, enrolment="clean"),
    )


def beamformers(study, tried, eer):
    study.report.heading("Thesis 6.1: beamformers")
    names = [name for name in FRONT_ENDS if name != "auto"]
    bars(study, tried, eer, "Beamformers", {name: (name, BASELINE) for name in names})

    def distances(front_end):
        pairs = zip(
            tried.heard(CLEAN, ONE_MIC, BASELINE)[1], tried.heard("room", front_end, BASELINE)[1]
        )
        return np.array(
            [
                np.linalg.norm(a.talkers[0].embedding - b.talkers[0].embedding)
                for a, b in pairs
                if a.talkers and b.talkers
            ]
        )

    moved = {"One microphone": distances(ONE_MIC), "Delay-and-sum": distances(BEAMS["DS"])}
    study.report.figure(
        "As Figure 6.5, with i-vectors at unit length.",
        draw_histograms("From clean i-vectors to those in the room", "Distance", moved),
    )
    far, near = (each.mean() for each in moved.values())
    best_mvdr = min((eer(None, name) for name in names[3:]), key=lambda figure: figure[0])
    study.claim("Thesis 6.1", "Delay-and-sum lowers the EER", "8.0", eer(None) - eer(None, "DS"))
    study.claim(
        "Thesis 6.1",
        "With it, matched enrolment beats clean",
        "yes",
        eer(None, "DS", enrolment="clean") - eer(None, "DS"),
    )
    study.claim(
        "Thesis 6.1",
        "Known positions help in the hall",
        "0.9",
        eer("hall", "DS") - eer("hall", "DS_known_pos"),
    )
    study.claim(
        "Thesis 6.1", "Neither MVDR beats delay-and-sum", "yes", best_mvdr - eer(None, "DS")
    )
    study.claim(
        "Thesis 6.1",
        "Delay-and-sum moves i-vectors towards the clean ones",
        "slightly",
        f"mean distance {far:.2f} to {near:.2f}",
        far - near,
    )


def retraining(study, tried, eer):
    study.report.heading("Thesis 6.2: retraining")
    bars(
        study, tried, eer, "PLDA retraining", {name: ("none", ("original", name)) for name in PLDAS}
    )
    bars(
        study,
        tried,
        eer,
        "Extractor retraining",
        {name: ("none", (name, "original")) for name in EXTRACTORS},
    )
    rng = np.random.default_rng(0)
    volumes = np.array([np.prod(make_scene("random", None, rng).room.size_m) for _ in range(1000)])
    study.report.figure(
        "As Figure 6.8. The room has 54 m³ and the hall 400 m³.",
        draw_histograms("Random rooms", "Volume (m³)", {"1000 rooms": volumes}),
    )

    plda = {name: eer(None, model=("original", name)) for name in PLDAS}
    extractor = eer(None, model=("rand_rooms", "original"))
    study.claim(
        "Thesis 6.2",
        "PLDA retrained on random rooms lowers the EER",
        "8.7",
        eer(None) - plda["rand_rooms_1"],
    )
    study.claim(
        "Thesis 6.2",
        "Random rooms beat the two test rooms",
        "3.8",
        plda["2_rooms_1"] - plda["rand_rooms_1"],
    )
    study.claim(
        "Thesis 6.2",
        "Twice as much of the two rooms helps",
        "0.4",
        plda["2_rooms_1"] - plda["2_rooms_2"],
    )
    study.claim(
        "Thesis 6.2",
        "Random rooms also help on clean speech",
        "yes",
        eer(CLEAN) - eer(CLEAN, model=("original", "rand_rooms_1")),
    )
    study.claim(
        "Thesis 6.2", "Retraining the extractor lowers the EER", "2.0", eer(None) - extractor
    )
    study.claim(
        "Thesis 6.3",
        "Retraining PLDA gains more than that",
        "6.7",
        extractor - plda["rand_rooms_1"],
    )


def recovery(study, tried, scores, eer):
    study.report.heading("Thesis 6.3: recovery from error")
    columns = list(product(ROOMS, tried.groups))

    def recovered(beam, model, enrolment):
        with np.errstate(divide="ignore", invalid="ignore"):
            return [
                100
                * recovery_from_error(
                    eer(room, beam, model, enrolment, group),
                    far=eer(room, enrolment=enrolment, group=group),
                    clean=eer(CLEAN, group=group),
                )
                for room, group in columns
            ]

    systems = [*product(BEAMS, product(EXTRACTORS, PLDAS))][1:]
    for enrolment, theirs in THEIR_BEST.items():
        ours = recovered("auto", OURS, enrolment)
        rows = [
            [beam, *model, *(f"{each[0]:.1f}" for each in recovered(beam, model, enrolment))]
            for beam, model in systems
        ]
        rows.append(
            [
                "auto",
                "original",
                "original",
                *(f"{each[0]:.1f}" for each in recovered("auto", BASELINE, enrolment)),
            ]
        )
        rows.append(["auto", "the bundled model", "", *map(shown, ours)])
        if len(columns) == len(theirs):
            rows.append(["The thesis's best", "", "", *theirs])
        header = ["Beam", "Extractor", "PLDA", *(", ".join(column) for column in columns)]
        study.report.table(
            f"As Table 6.2: recovery in percent, with {enrolment} enrolment.", header, rows
        )
        for index, (column, figure) in enumerate(zip(columns, ours)):
            paper = f"{theirs[index]} at best" if len(columns) == len(theirs) else "62.9 to 83.5"
            study.claim(
                "Ours",
                f"The bundled model with auto recovers 90 %: {', '.join(column)}, "
                f"{enrolment} enrolment",
                paper,
                figure,
                figure - 90,
            )

    singles = [eer(None, "DS"), eer(None, model=("original", "rand_rooms_1"))]
    study.claim(
        "Thesis 6.3",
        "All three changes together beat the best one alone",
        "1.1",
        min(singles, key=lambda f: f[0]) - eer(None, "DS", ADAPTED),
    )
    curves = {
        "Clean": scores(CLEAN),
        "One microphone": scores("room"),
        "DS, rand_rooms, rand_rooms_1": scores("room", "DS", ADAPTED),
        "auto, the bundled model": scores("room", "auto", OURS),
    }
    group, chosen = next(iter(tried.groups.items()))
    figure = draw_det(
        {name: each[chosen] for name, each in curves.items()},
        tried.trials.targets[chosen],
        f"The room: {group}",
    )
    study.report.figure("As Figure 6.12.", figure)
