"""The thesis's chapter 8: a measured room beside its simulation."""

import json

import numpy as np
from study import RATE, mean_figure, shown
from verification import ONE_MIC, OURS, protocol

import farfield
from farfield.reports import new_figure

PARAMETERS = {"c80_db": "C80 (dB)", "d50": "D50", "rasti": "RASTI"}


def measured_room(folder):
    """A geometry.json of `room_m`, `source_m` and `mics_m`, and the responses in the one WAV."""
    waves = sorted(folder.glob("*.wav"))
    if len(waves) != 1 or not (folder / "geometry.json").exists():
        raise farfield.FarfieldError(f"{folder} must hold geometry.json and one .wav of responses")
    return json.loads((folder / "geometry.json").read_text("utf-8-sig")), farfield.Recording.open(
        waves[0]
    ).read(RATE)


def run(study):
    study.report.heading("Thesis 8: measured and simulated rooms")
    if study.args.measured is None:
        study.report.text("Left out, since no measured room was given.")
        return
    geometry, real = measured_room(study.args.measured)
    source, mics = np.array(geometry["source_m"]), np.array(geometry["mics_m"])
    found = {"Measured": [farfield.measure_response(each, RATE) for each in real]}
    rt60_s = float(np.median([each.t20_s for each in found["Measured"] if each.t20_s]))
    simulated = farfield.Room(geometry["room_m"], rt60_s).responses(source, mics, RATE)[0]
    found["Simulated"] = [farfield.measure_response(each, RATE) for each in simulated]

    figure, gaps = new_figure(f"A room with a T20 of {rt60_s:.2f} s", 10, 3.4), {}
    for panel, (name, label) in zip(figure.subplots(1, 3), PARAMETERS.items()):
        values = {
            kind: np.array([getattr(mic, name) for mic in each], float)
            for kind, each in found.items()
        }
        for kind, each in values.items():
            panel.plot(
                np.linalg.norm(mics - source, axis=1),
                each,
                "o",
                label=kind if name == "d50" else None,
            )
        panel.set(xlabel="Distance from the source (m)", ylabel=label)
        gaps[name] = values["Measured"] - values["Simulated"]
    figure.legend(loc="outside lower center", ncols=2)
    study.report.figure("As Figures 8.2 to 8.4, at each microphone.", figure)
    clarity, rasti = (
        mean_figure(gaps[name][np.isfinite(gaps[name])]) for name in ("c80_db", "rasti")
    )
    study.claim(
        "Thesis 8.1",
        "Simulated C80 is over 1 dB from the measured (dB)",
        "barely corresponds",
        clarity,
        abs(clarity) - 1,
    )
    study.claim(
        "Thesis 8.1",
        "The measured RASTI is higher (hundredths)",
        "by a class near the source",
        100 * rasti,
    )

    tried, eer = protocol(study), {}
    tried.rooms |= {"measured": (real, mics), "simulated": (simulated, mics)}
    rows = [["clean", "", *(shown(tried.eer(tried.scores(), group)) for group in tried.groups)]]
    for room in ("simulated", "measured"):
        for front_end in (ONE_MIC, "delay-and-sum"):
            scores = tried.scores(room, front_end)
            eer[room, front_end] = tried.eer(scores)
            rows.append(
                [room, front_end, *(shown(tried.eer(scores, group)) for group in tried.groups)]
            )
    scores = tried.scores("measured", "auto", OURS)
    rows.append(
        [
            "measured",
            "auto, the bundled model",
            *(shown(tried.eer(scores, group)) for group in tried.groups),
        ]
    )
    study.report.table(
        "As Table 8.2: EER in percent. The thesis replayed speech, with noise; here it is "
        "convolved.",
        ["Responses", "Front end", *tried.groups],
        rows,
    )
    study.claim(
        "Thesis 8.2",
        "The real room is harder than its simulation",
        "+11.1",
        eer["measured", ONE_MIC] - eer["simulated", ONE_MIC],
    )
    study.claim(
        "Thesis 8.2",
        "Delay-and-sum helps in the real room",
        "6.1",
        eer["measured", ONE_MIC] - eer["measured", "delay-and-sum"],
    )
