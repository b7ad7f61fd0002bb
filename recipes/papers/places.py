"""The thesis's chapter 7: position by linear intersection, and joint estimation."""

import tempfile

import numpy as np
from study import RATE, mean_figure, shown
from verification import BASELINE, ONE_MIC, OURS, protocol, thesis_scene

import farfield
from farfield.reports import draw_steered, new_figure
from farfield.rooms import play

METHODS = {
    "No corrections": "linear-intersection",
    "With corrections": "linear-intersection-corrected",
    "SRP-PHAT (ours)": "srp-phat",
}


def run(study):
    tried, scene = protocol(study), thesis_scene("hall")
    truth = np.ravel(scene.directions_deg())
    step = max(len(tried.tests) // study.sizes.steered, 1)
    speech = [signal for _, _, signal in tried.tests[::step][: study.sizes.steered]]
    study.report.heading("Thesis 7: position and identity")
    separate(study, tried, speech, truth)
    joint(study, tried, scene, speech, truth)


def track(signal, responses, mics, method):
    sources = farfield.locate(
        play(signal, responses), mics, rate=RATE, sources=1, method=method
    ).sources
    return np.reshape(
        [(p.time_s, p.azimuth_deg, p.elevation_deg) for s in sources for p in s.track], (-1, 3)
    )


def separate(study, tried, speech, truth):
    front_ends = {
        "One microphone": ONE_MIC,
        "DS": "delay-and-sum",
        **dict(list(METHODS.items())[:2]),
    }
    scores = {name: tried.scores("hall", front_end) for name, front_end in front_ends.items()}
    scores["auto, the bundled model"] = tried.scores("hall", "auto", OURS)
    rows = [
        [name, *(shown(tried.eer(each, group)) for group in tried.groups)]
        for name, each in scores.items()
    ]
    study.report.table(
        "As Table 7.1: EER in percent in the hall.", ["Front end", *tried.groups], rows
    )

    figure, errors = new_figure("Direction, frame by frame", 9, 3.6), {}
    panels = figure.subplots(1, 2)
    for name, method in METHODS.items():
        tracks = study.map(track, [(each, *tried.rooms["hall"], method) for each in speech], name)
        errors[name] = [
            mean_figure([abs(each[:, 1 + n] - truth[n]).mean() for each in tracks if len(each)])
            for n in (0, 1)
        ]
        for axis, panel in enumerate(panels):
            panel.plot(tracks[0][:, 0], tracks[0][:, 1 + axis], ".-", label=None if axis else name)
    for panel, angle, label in zip(panels, truth, ("Azimuth (°)", "Elevation (°)")):
        panel.axhline(angle, color="k", linestyle=":")
        panel.set(xlabel="Time (s)", ylabel=label)
    figure.legend(loc="outside lower center", ncols=3)
    study.report.figure("As Figure 7.1. The dotted lines are the truth.", figure)
    study.report.table(
        "Mean error in degrees.",
        ["Method", "Azimuth", "Elevation"],
        [[name, *map(shown, each)] for name, each in errors.items()],
    )

    eer = {name: tried.eer(each) for name, each in scores.items()}
    plain, corrected, ours = errors.values()
    study.claim(
        "Thesis 7.1",
        "Steering by linear intersection beats one microphone",
        "8.3",
        eer["One microphone"] - eer["No corrections"],
    )
    study.claim(
        "Thesis 7.1",
        "Equation 7.1 lowers the EER",
        "0.5",
        eer["No corrections"] - eer["With corrections"],
    )
    study.claim(
        "Thesis 7.1", "It improves the elevation (degrees)", "clearly", plain[1] - corrected[1]
    )
    study.claim(
        "Thesis 7.1",
        "The azimuth stays over 5° wrong (degrees)",
        "unsatisfactory",
        corrected[0],
        corrected[0] - 5,
    )
    study.claim(
        "Thesis 7.1",
        "SRP-PHAT does better in azimuth (degrees)",
        "expected",
        corrected[0] - ours[0],
    )


def steered(signal, responses, mics, model):
    """As in the thesis, the utterance that is sought is also the one enrolled."""
    with tempfile.TemporaryDirectory() as folder:
        recognizer = farfield.Recognizer(model, gallery=f"{folder}/gallery", array=mics)
        recognizer.enroll("the talker", signal, signal, rate=RATE)
        heard = play(signal, responses)
        talker = recognizer.verify("the talker", heard, RATE).talkers[0]
        return recognizer.steer(heard, RATE)[0], talker.azimuth_deg


def joint(study, tried, scene, speech, truth):
    open_air = farfield.Room(scene.room.size_m, absorption=1).responses(
        scene.sources, scene.mics, RATE, duration_s=0.1
    )[0]
    misses, rows = {}, []
    for name, responses in [("free field", open_air), ("the hall", tried.rooms["hall"][0])]:
        jobs = [(each, responses, scene.mics, tried.models[BASELINE].source) for each in speech]
        found, separated = zip(*study.map(steered, jobs, f"Steering in {name}"))
        study.report.figure(
            f"As Figures 7.2 and 7.3, in {name}.", draw_steered(found[0], tuple(truth))
        )
        misses[name] = mean_figure([np.hypot(*(each.peak[:2] - truth)) for each in found])
        rows.append(
            [name, shown(misses[name]), shown(mean_figure(abs(np.array(separated) - truth[0])))]
        )
    figure = new_figure("Joint estimates in the hall", 6, 3.6)
    axes = figure.add_subplot(
        xlabel="Azimuth (°)", ylabel="Elevation (°)", xlim=(0, 180), ylim=(-62, 62)
    )
    axes.plot(*np.transpose([each.peak[:2] for each in found]), "o", alpha=0.6)
    axes.plot(*truth, "ks", mfc="none", ms=12)
    study.report.figure("As Figure 7.4. The square is the truth.", figure)
    study.report.table(
        "Mean error in degrees.",
        ["Place", "Steered score", "Separated talkers (ours), azimuth"],
        rows,
    )
    study.claim(
        "Thesis 7.2",
        "In free field the score peaks within 10° of the talker (degrees)",
        "very close",
        misses["free field"],
        10 - misses["free field"],
    )
    study.claim(
        "Thesis 7.2",
        "In the hall it does not (degrees)",
        "unusable",
        misses["the hall"],
        misses["the hall"] - 10,
    )
