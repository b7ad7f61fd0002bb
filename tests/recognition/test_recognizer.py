import io

import numpy as np
import pytest
import soundfile
from support import EXAMPLES, RATE, degrees_off, example, voice

import farfield
from farfield.audio import resample
from farfield.recognition.roster import Roster
from farfield.rooms import NOISES


def test_talkers_get_their_names_and_directions(household):
    talkers = household.identify(EXAMPLES / "two-talkers.flac").talkers
    found = {talker.speaker: talker.azimuth_deg for talker in talkers}
    assert found.keys() == {"cori", "john"}
    assert max(degrees_off(found["cori"], 140), degrees_off(found["john"], 300)) < 10
    assert [t.speaker for t in household.identify(example("stranger"), RATE).talkers] == [None]
    assert household.verify("john", example("kitchen"), RATE).accepted
    assert not household.verify("cori", example("kitchen"), RATE).accepted


@pytest.mark.parametrize(
    ("change", "tolerance"),
    [
        (lambda x: (x, RATE), 0),
        (lambda x: (x / 31.6, RATE), 0.05),
        (lambda x: (x + 0.2, RATE), 0.05),
        (lambda x: (resample(x, RATE, 44_100), 44_100), 0.5),
        (lambda x: (resample(x, RATE, 48_000), 48_000), 0.5),
    ],
)
def test_level_offset_and_rate_do_not_change_the_answer(household, change, tolerance):
    (wanted,), (found,) = (
        household.identify(audio).talkers
        for audio in [(example("kitchen"), RATE), change(example("kitchen"))]
    )
    assert found.speaker == "john"
    assert abs(found.score - wanted.score) <= tolerance


def test_the_order_of_channels_does_not_matter_if_the_geometry_follows(household):
    order = [2, 0, 3, 1]
    shuffled = farfield.Recognizer(
        enroll=EXAMPLES / "people", array=household.array.positions[order]
    )
    (wanted,) = household.identify(example("kitchen"), RATE).talkers
    (found,) = shuffled.identify(example("kitchen")[order], RATE).talkers
    assert (found.score, found.azimuth_deg) == pytest.approx(
        (wanted.score, wanted.azimuth_deg), abs=0.05
    )


@pytest.mark.parametrize("front_end", ["auto", "average", "delay-and-sum"])
def test_stereo_with_equal_or_opposite_sides_is_mono(front_end):
    recognizer = farfield.Recognizer(enroll=EXAMPLES / "people", front_end=front_end)
    mono = example("kitchen")[0]
    for sign in (1, -1):
        assert recognizer.identify(np.array([mono, sign * mono]), RATE) == recognizer.identify(
            mono, RATE
        )


def test_telephone_speech_is_still_recognised(household, tmp_path):
    recognizer = farfield.Recognizer(gallery=tmp_path / "g")
    recognizer.enroll("john", voice("john", 8), rate=RATE)
    soundfile.write(
        file := io.BytesIO(), resample(voice("john", 5, 8), RATE, 8000), 8000, "ULAW", format="WAV"
    )
    assert recognizer.identify(soundfile.read(io.BytesIO(file.getvalue()))).speaker == "john"


def test_too_little_speech_is_a_result_but_no_enrolment(household, tmp_path, rng):
    noises = [NOISES[kind](3 * RATE, RATE, rng) for kind in ("hiss", "music")]
    for samples in [voice("john", 0.4), voice("john", 0.01), np.zeros(RATE), np.zeros(0), *noises]:
        result = household.identify(samples, RATE)
        assert result.talkers == ()
        assert result.speech_s < 0.7
        with pytest.raises(farfield.FarfieldError, match="needs 2 s"):
            farfield.Recognizer(gallery=tmp_path / "g").enroll("x", samples, rate=RATE)
    assert not (tmp_path / "g").exists()


def test_enrolment_refuses_two_talkers_until_a_beam_says_whose():
    with pytest.raises(farfield.FarfieldError, match="2 talkers"):
        farfield.Recognizer().enroll("cori", EXAMPLES / "two-talkers.flac")
    aimed = farfield.Recognizer(array="respeaker-4", front_end="mvdr@140")
    assert aimed.enroll("cori", EXAMPLES / "two-talkers.flac").recordings == 1


def test_a_long_recording_keeps_its_talkers_apart(household):
    talkers = household.identify(np.tile(example("two-talkers"), 8), RATE).talkers
    assert sorted(talker.speaker for talker in talkers) == ["cori", "john"]
    assert min(talker.speech_s for talker in talkers) > 20


def test_the_threshold_rises_with_the_gallery_and_falls_with_the_rate(household):
    heard = household.hear(voice("john"), RATE)

    def threshold(people, rate):
        roster = Roster(
            household.model.backend, dict.fromkeys(map(str, range(people)), heard.talkers)
        )
        return roster.decide(heard, rate).talkers[0].threshold

    assert threshold(1, 0.05) < threshold(1, 0.01) < threshold(10, 0.05) < threshold(1000, 0.05)
