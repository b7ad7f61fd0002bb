"""Jin et al.: closed-set identification with scattered microphones."""

from dataclasses import replace
from functools import cache

import numpy as np
from real_rooms import measured_room
from study import RATE, mean_figure, shown

import farfield
from farfield.features import JIN_FEATURES, Compensation
from farfield.geometry import penalized_distances
from farfield.recognition import heard_in
from farfield.reports import new_figure
from farfield.rooms import NOISES, at_level, play
from farfield.speakers import Combination, MixtureBackend

# Sideways, ahead of the talker, and up, in the paper's units of half a metre.
GRID = np.array(
    [(3, 2, 4), (3, 5, 4), (-3, 5, 4), (-4, 4, 4), (-4, 5, 4), (2, 3, 0), (0, 2, 0), (-4, 2, 0)]
)
ROOM, TALKER = farfield.Room((6, 5.5, 3.3), 0.5), np.array([3.1, 1.6, 1.1])
WARP = replace(JIN_FEATURES, normalization="padded-warp")
FEATURES = {
    "baseline": JIN_FEATURES,
    "RC": replace(JIN_FEATURES, compensation=Compensation()),
    "Warp": WARP,
    "RC+Warp": replace(WARP, compensation=Compensation()),
}
THEIRS = {
    "baseline": (94.0, 74.2),
    "RC": (94.8, 78.1),
    "Warp": (96.4, 79.1),
    "RC+Warp": (96.7, 84.9),
}
SWEPT_S, SWEPT_CHANNELS = (0.01, 0.02, 0.04, 0.08), (0, 3, 6)


class Meeting:
    """The same speakers through some (channels, taps) responses.

    Results are (test lengths, …, speakers): each speaker's share of tests that were named right.
    """

    def __init__(self, study, responses, enrolment_s):
        self.study, sizes, self.channels = study, study.sizes, tuple(range(len(responses)))
        length = round((enrolment_s + sizes.jin_tested_s) * RATE)
        # The paper has one session a speaker, so pieces of all sessions are dealt out evenly.
        speech = [np.concatenate(each) for each in study.sessions.values()]
        dealt = [
            np.concatenate(
                np.random.default_rng(0).permutation(np.split(each[: len(each) // 40 * 40], 40))
            )
            for each in speech
        ]
        self.people = [
            (each[:length], responses, enrolment_s, sizes.jin_tests_s)
            for each in dealt
            if len(each) >= length
        ][: sizes.jin_speakers]
        if len(self.people) < 2:
            raise farfield.FarfieldError(
                f"this needs two test speakers with {length / RATE:g} s of speech"
            )
        self._frames, self.scores = cache(self._frames), cache(self.scores)

    def _frames(self, features, channels):
        return self.study.map(
            _extract, [(person, features, channels) for person in self.people], "Features"
        )

    def _scored(self, features, channels, trained, tested, method="data-all"):
        """(models, lengths) lists of (tested, speakers, tests) scores."""
        frames, components = self._frames(features, channels), self.study.sizes.jin_components
        tests = [
            [[person[1][n][channels.index(c)] for person in frames] for c in tested] for n in (0, 1)
        ]
        enrolments = [[person[0][channels.index(c)] for c in trained] for person in frames]
        return (
            enrolments,
            tests,
            MixtureBackend(components=components, combination=Combination(method)),
        )

    def scores(self, features, channels=None):
        """For each test length, (trained, models, tested, speakers, tests)."""
        channels = channels or self.channels
        jobs = [self._scored(features, channels, [channel], channels) for channel in channels]
        return [np.array(each) for each in zip(*self.study.map(_score, jobs, "Speaker models"))]

    def table(self, features, channels=None):
        return np.array([_right(each.swapaxes(0, 1)) for each in self.scores(features, channels)])

    def combined(self, features, distances):
        """Each combination's result, with the test's channel left out of the enrolment."""
        others = [[c for c in self.channels if c != tested] for tested in self.channels]
        jobs = [
            self._scored(features, self.channels, rest, [c], "data")
            for c, rest in enumerate(others)
        ]
        data = [
            np.concatenate(each, axis=1) for each in zip(*self.study.map(_score, jobs, "Combined"))
        ]

        def decisions(weights):
            shares = weights[:, None] * (1 - np.eye(len(weights)))
            return [
                np.einsum("et,emtsn->mtsn", shares / shares.sum(axis=0), each)
                for each in self.scores(features)
            ]

        equal = decisions(np.ones(len(distances)))
        systems = {
            "Data": data,
            "Decision": equal,
            "Decision, by distance": decisions(1 / distances),
            "Both": [first + second for first, second in zip(data, equal)],
        }
        return {
            name: np.array([_right(s).mean(axis=0) for s in each]) for name, each in systems.items()
        }

    def ours(self):
        """The bundled model: enrolled on the last microphone, tested with `auto` on the others."""
        backend, found = (
            farfield.Model.load().backend,
            self.study.map(_embed, [(p,) for p in self.people], "auto"),
        )
        enrolled = backend.enrolments(
            [[own.embedding] for own, _ in found], np.array([own.speech_s for own, _ in found])
        )

        def best(talker):
            return backend.score_all(
                enrolled, backend.tests([talker.embedding], np.array([talker.speech_s]))
            ).argmax()

        return np.array(
            [
                [
                    np.mean([bool(test) and best(test[0]) == who for test in tests[n]])
                    for who, (_, tests) in enumerate(found)
                ]
                for n in (0, 1)
            ]
        )


def _right(scores):
    """From (models, …, speakers, tests) scores to (…, speakers)."""
    return (scores.argmax(axis=0) == np.arange(len(scores))[:, None]).mean(axis=-1)


def _recorded(person):
    """The enrolment, and the tests of each length. Each microphone has a noise of its own."""
    speech, responses, enrolment_s, tests_s = person
    heard = play(speech, responses)
    for channel, signal in enumerate(heard):
        rng = np.random.default_rng(channel)
        ratio_db, noise = rng.uniform(8, 20), NOISES["hiss"](len(signal) + 60 * RATE, RATE, rng)
        start = int(abs(speech).argmax()) % (60 * RATE)  # another stretch of it for each speaker
        signal += at_level(noise[start:][: len(signal)], signal, ratio_db)
    enrolment, rest = np.split(heard, [round(enrolment_s * RATE)], axis=1)
    lengths = [round(seconds * RATE) for seconds in tests_s]
    counts = [min(rest.shape[1] // length, 6) for length in lengths]
    return enrolment, [
        [rest[:, at:][:, :length] for at in np.arange(count) * (rest.shape[1] // count)]
        for length, count in zip(lengths, counts)
    ]


def _extract(person, features, channels):
    def frames(sound, channel):
        return np.insert(features.extract(sound[channel]), 0, channel, axis=1)

    enrolment, tests = _recorded(person)
    return [frames(enrolment, c) for c in channels], [
        [[frames(test, c) for test in each] for c in channels] for each in tests
    ]


def _score(enrolments, tests, backend):
    models, scores = backend.enrolments(enrolments, np.ones(len(enrolments))), []
    for each in tests:
        flat = [frames for channel in each for person in channel for frames in person]
        found = backend.score_all(models, backend.tests(flat, np.ones(len(flat))))
        scores.append(found.reshape(len(enrolments), len(each), len(enrolments), -1))
    return scores


def _embed(person):
    embedder, (enrolment, tests) = farfield.Model.load().embedder, _recorded(person)

    def talkers(sound):
        return heard_in(
            "", farfield.FrontEnd.parse("auto").hear(farfield.Recording.open(sound, RATE)), embedder
        ).talkers

    return talkers(enrolment[-1])[0], [[talkers(test[:-1]) for test in each] for each in tests]


def _split(table):
    """The matched and the mismatched mean of (trained, tested, speakers)."""
    matched = np.eye(len(table), dtype=bool)
    return table[matched].mean(axis=0), table[~matched].mean(axis=0)


def _percent(shares):
    return 100 * mean_figure(shares)


def run(study):
    report, sizes = study.report, study.sizes
    report.heading("Jin et al.: a simulated meeting room")
    meeting = Meeting(
        study, ROOM.responses(TALKER, TALKER + GRID / 2, RATE)[0], sizes.jin_enrolment_s
    )
    report.text(
        f"{len(meeting.people)} speakers with {sizes.jin_enrolment_s:g} s of enrolment, in "
        f"{ROOM} at an RT60 of {ROOM.rt60_s} s. Each microphone has its own noise, 8 to 20 dB "
        "down. Accuracy is in percent."
    )
    lengths, distances = (
        [f"{seconds:g} s" for seconds in sizes.jin_tests_s],
        penalized_distances(GRID),
    )
    tables, names = (
        {name: meeting.table(each) for name, each in FEATURES.items()},
        [f"Ch{n + 1}" for n in meeting.channels],
    )
    for length, table in zip(lengths, tables["baseline"]):
        rows = [
            [name, *(f"{100 * cell:.1f}" for cell in row)]
            for name, row in zip(names, table.mean(axis=2))
        ]
        report.table(
            f"As Table 1: the baseline, with tests of {length}.", ["Trained on", *names], rows
        )
    header = [f"{kind}, {length}" for length in lengths for kind in ("Matched", "Mismatched")]
    figures = {
        name: [_percent(part) for each in table for part in _split(each)]
        for name, table in tables.items()
    }
    rows = [
        [name, *map(shown, each), "{} and {}".format(*THEIRS[name])]
        for name, each in figures.items()
    ]
    report.table("As Table 2.", ["Features", *header, "The paper, 20 s"], rows)

    swept = {}
    for delay_s in SWEPT_S:
        table = meeting.table(replace(WARP, compensation=Compensation(delay_s)), SWEPT_CHANNELS)
        swept[delay_s] = [_percent(part) for each in table for part in _split(each)]
    report.table(
        "RC+Warp by T, on channels 1, 4 and 7.",
        ["T", *header],
        [[f"{1000 * t:g} ms", *map(shown, each)] for t, each in swept.items()],
    )

    figure = new_figure("Accuracy against distance", 6.5, 4)
    axes = figure.add_subplot(
        xlabel="The paper's distance of the test's microphone", ylabel="Accuracy (%)"
    )
    for length, table in zip(lengths, tables["baseline"]):
        axes.plot(distances, 100 * table.mean(axis=(0, 2)), "o", label=f"Tests of {length}")
    axes.legend()
    report.figure("As Figure 5: the baseline, over all training channels.", figure)

    # Claims are judged on the short tests if the long ones leave no errors to remove.
    n = int(figures["RC+Warp"][1][0] >= 99)
    base, by_channel = figures["baseline"][2 * n : 2 * n + 2], tables["baseline"][n].mean(axis=0)
    source = f"Jin, {lengths[n]}"
    study.claim(source, "Matched channels beat mismatched ones", "19.8", base[0] - base[1])
    for name in ("RC", "Warp", "RC+Warp"):
        gain = THEIRS[name][1] - THEIRS["baseline"][1]
        study.claim(
            source,
            f"{name} helps on mismatched channels",
            f"{gain:.1f}",
            figures[name][2 * n + 1] - base[1],
        )
    study.claim(
        source,
        "RC adds to warping",
        "5.8",
        figures["RC+Warp"][2 * n + 1] - figures["Warp"][2 * n + 1],
    )
    inside, outside = (
        (swept[a][2 * n + 1] + swept[b][2 * n + 1]) / 2 for a, b in [(0.02, 0.04), (0.01, 0.08)]
    )
    study.claim(source, "T of 20 or 40 ms beats 10 or 80 ms", "significantly", inside - outside)
    far = distances > 11
    study.claim(
        source,
        "The three far microphones do worse",
        "significantly",
        _percent(by_channel[~far].mean(axis=0) - by_channel[far].mean(axis=0)),
    )
    found = combinations(
        study, meeting, distances, lengths, n, source, {"Data": 84.1, "Decision": 78.1}
    )
    study.claim(
        source,
        "Weights by distance beat equal ones",
        "yes",
        found["Decision, by distance"] - found["Decision"],
    )

    if study.args.measured is not None:
        report.heading("Jin et al.: a measured room")
        geometry, responses = measured_room(study.args.measured)
        report.text(
            "In place of the ICSI meetings: four of its microphones, with the same noises. "
            "Distances here are plain ones."
        )
        distances = np.linalg.norm(np.array(geometry["mics_m"][:4]) - geometry["source_m"], axis=1)
        meeting, source = (
            Meeting(study, responses[:4], 0.75 * sizes.jin_enrolment_s),
            f"Jin, measured room, {lengths[n]}",
        )
        found = combinations(
            study,
            meeting,
            distances,
            lengths,
            n,
            source,
            {"RC+Warp": 34.1, "Data": 40.5, "Decision": 37.8, "Both": 50.8},
        )
        study.claim(
            source, "Both combinations beat data alone", "yes", found["Both"] - found["Data"]
        )


def combinations(study, meeting, distances, lengths, n, source, theirs):
    results = {
        name: np.array([_split(each)[1] for each in meeting.table(FEATURES[name])])
        for name in ("baseline", "RC+Warp")
    }
    results |= meeting.combined(FEATURES["RC+Warp"], distances)
    results["auto on the other microphones, the bundled model"] = meeting.ours()
    figures = {name: [_percent(each) for each in result] for name, result in results.items()}
    with np.errstate(divide="ignore", invalid="ignore"):
        removed = {
            name: 100 * (1 - (100 - each[n]) / (100 - figures["baseline"][n]))
            for name, each in figures.items()
        }
    rows = [
        [name, *map(shown, each), f"{removed[name][0]:.1f}", theirs.get(name, "")]
        for name, each in figures.items()
    ]
    header = ["System", *lengths, f"Errors removed, {lengths[n]} (%)", "In the paper (%)"]
    study.report.table(
        "As Figure 4: the test's channel is never among those enrolled.", header, rows
    )
    for name, figure in theirs.items():
        kind = {"RC+Warp": name, "Both": "Using both combinations"}.get(name, f"{name} combination")
        study.claim(
            source, f"{kind} removes errors of the baseline (%)", str(figure), removed[name]
        )
    return {name: each[n] for name, each in figures.items()}
