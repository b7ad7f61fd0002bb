"""The thesis's protocol: its models, its trials, and their scores in any condition."""

import zlib
from dataclasses import replace
from functools import cache

import joblib
import numpy as np
from study import RATE

import farfield
from farfield.corpora import Trials
from farfield.metrics import resampled_eers
from farfield.recognition import heard_in, score_heard
from farfield.rooms import excerpt, make_scene, play
from farfield.training import PRESETS, Sampling

EXTRACTORS = {"original": ("clean",), "rand_rooms": ("clean", "rooms")}
PLDAS = {
    "original": ("clean",),
    "2_rooms_2": ("clean", "room:delay-and-sum", "hall:delay-and-sum"),
    "2_rooms_1": ("clean", "room:delay-and-sum*0.5", "hall:delay-and-sum*0.5"),
    "rand_rooms_1": ("clean", "rooms:delay-and-sum"),
}
BASELINE, OURS = ("original", "original"), "bundled"
CLEAN, ONE_MIC = "clean", "one microphone"


def thesis_scene(name):
    return make_scene(name, None, np.random.default_rng(0))


@cache
def protocol(study):
    return Protocol(study)


class Protocol:
    """Each session enrols once. Its tests meet the other sessions, and others of their gender."""

    def __init__(self, study):
        self.study, sizes, rng = study, study.sizes, np.random.default_rng(0)
        self.enrolments, self.tests, self.rooms, self._heard = [], [], {}, {}
        for speaker, sessions in study.sessions.items():
            sessions = [each for each in sessions if len(each) >= sizes.test_s * RATE]
            if len(sessions) > 1:
                self.enrolments += [
                    (speaker, n, each[: round(sizes.enrolment_s * RATE)])
                    for n, each in enumerate(sessions)
                ]
                for n in np.arange(sizes.tests) % len(sessions):
                    self.tests.append(
                        (speaker, n, excerpt(sessions[n], round(sizes.test_s * RATE), rng))
                    )
        pairs = [
            (row, column, who == speaker)
            for row, (who, when, _) in enumerate(self.enrolments)
            for column, (speaker, session, _) in enumerate(self.tests)
            if (who, when) != (speaker, session)
            and study.genders.get(who) == study.genders.get(speaker)
        ]
        if len({speaker for speaker, _, _ in self.tests}) < 2:
            raise farfield.FarfieldError(
                "the test corpus needs two speakers with two sessions each"
            )
        names = (
            [f"{who}/{n}" for n, (who, _, _) in enumerate(side)]
            for side in (self.enrolments, self.tests)
        )
        self.trials = Trials(*names, *map(np.array, zip(*pairs)))
        of_trial = np.array([study.genders.get(who, "") for who, _, _ in self.enrolments])[
            self.trials.rows
        ]
        groups = {name: of_trial == name[0] for name in ("females", "males")}
        self.groups = {
            name: own for name, own in groups.items() if not self.trials.targets[own].all()
        }
        self.groups = self.groups or {"all": np.ones(len(pairs), bool)}

        self.models = {(e, p): self._trained(e, p) for e in EXTRACTORS for p in PLDAS}
        self.models[OURS] = farfield.Model.load()
        for name in ("room", "hall"):
            scene = thesis_scene(name)
            self.rooms[name] = scene.responses(RATE)[0], scene.mics

    def _trained(self, extractor, plda):
        study, sizes = self.study, self.study.sizes
        settings = replace(
            PRESETS["thesis"],
            sampling=Sampling((3, 10), (sizes.session_s / 3, sizes.session_s), (1,)),
            components=sizes.components,
            ivector_dims=sizes.ivector_dims,
            extractor_sees=EXTRACTORS[extractor],
            plda_sees=PLDAS[plda],
        )
        folder = (
            study.folder
            / f"{extractor}-{plda}-{joblib.hash((settings, study.train.utterances))[:8]}"
        )
        if not folder.exists():
            farfield.train(
                study.train,
                folder,
                settings,
                workers=study.workers,
                cache=study.folder / "training",
            )
        return farfield.Model.load(folder)

    def heard(self, room, front_end, model):
        """What a model hears of the enrolments, and of the tests."""
        hearers = [(name, "original") for name in EXTRACTORS]
        if front_end == "auto" or room == CLEAN:
            hearers.append(OURS)
        if (room, front_end, BASELINE) not in self._heard:
            signals = [signal for _, _, signal in self.enrolments + self.tests]
            sources = [self.models[each].source for each in hearers]
            jobs = [
                (signals[at : at + 32], self.rooms.get(room), front_end, sources)
                for at in range(0, len(signals), 32)
            ]
            done = [
                each
                for batch in self.study.map(_hear, jobs, f"{room}, {front_end}")
                for each in batch
            ]
            self._heard |= {
                (room, front_end, each): list(found) for each, found in zip(hearers, zip(*done))
            }
        found = self._heard[room, front_end, model if model == OURS else (model[0], "original")]
        return found[: len(self.enrolments)], found[len(self.enrolments) :]

    def scores(self, room=CLEAN, front_end=ONE_MIC, model=BASELINE, *, matched=True):
        enrolled = self.heard(*((room, front_end) if matched else (CLEAN, ONE_MIC)), model)[0]
        people, tests = (
            [each.talkers[:1] for each in enrolled],
            self.heard(room, front_end, model)[1],
        )
        return score_heard(self.models[model].backend, self.trials, people, tests)

    def evaluated(self, scores, group):
        chosen = self.groups[group]
        return farfield.evaluate(scores[chosen], self.trials.targets[chosen])

    def eer(self, scores, group=None):
        """The figure of the EER in percent, for one gender or as their mean."""
        if group is None:
            return np.mean([self.eer(scores, each) for each in self.groups], axis=0)
        chosen = self.groups[group]
        speakers = np.unique(self.trials.speakers()[chosen], return_inverse=True)[1]
        resampled = resampled_eers(
            scores[chosen], self.trials.targets[chosen], speakers, seed=len(group)
        )
        return 100 * np.r_[self.evaluated(scores, group).eer, resampled]


def _hear(signals, room, front_end, sources):
    embedders, found = [farfield.Model.load(source).embedder for source in sources], []
    for signal in signals:
        array, chain = None, "auto" if front_end == ONE_MIC else front_end
        if room and front_end == ONE_MIC:
            signal = play(signal, room[0][[zlib.crc32(signal.tobytes()) % len(room[0])]])
        elif room:
            signal, array = play(signal, room[0]), farfield.MicArray(room[1])
        # The room's talker stands dead centre, so mirrored microphones are exact repeats.
        recording = farfield.Recording.open(signal, RATE)
        stretches = list(farfield.FrontEnd.parse(chain).hear(recording, array, warn=False))
        found.append([heard_in("", stretches, embedder) for embedder in embedders])
    return found
