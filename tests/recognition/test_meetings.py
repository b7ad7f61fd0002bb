from functools import cache

import numpy as np
import pytest
import soundfile
from support import EXAMPLES, RATE, degrees_off, delayed, example, voice

import farfield
from farfield.corpora.rttm import Turn, write_rttm
from farfield.geometry import plane_wave_delays_s, unit_vectors
from farfield.rooms import play

ARRAY, CENTRE = farfield.load_array("respeaker-4"), np.array([2.6, 2.2, 1])


@cache
def meeting(*turns):
    """Each turn is (name, azimuth, start), and lasts 5 s."""
    room = farfield.Room((5.5, 4.6, 2.7), 0.35)
    heard = np.random.default_rng(0).normal(0, 2e-5, (4, round((turns[-1][2] + 6) * RATE)))
    for index, (name, azimuth_deg, start_s) in enumerate(turns):
        place = CENTRE + 1.5 * unit_vectors(azimuth_deg, 10)
        sound = play(
            voice(name, 5, 2 * index), room.responses(place, CENTRE + ARRAY.positions, RATE)[0]
        )
        heard[:, round(start_s * RATE) :][:, : 5 * RATE] += sound
    return heard


def check(found, turns, tolerance_s):
    assert [turn.speaker for turn in found] == [name for name, _, _ in turns]
    assert [turn.start_s for turn in found] == pytest.approx([t[2] for t in turns], abs=tolerance_s)
    assert [turn.end_s - 5 for turn in found] == pytest.approx(
        [t[2] for t in turns], abs=tolerance_s
    )


SEATED = (
    ("cori", 40, 0),
    ("john", 200, 3.5),
    ("cori", 40, 9.5),
    ("john", 200, 15),
    ("cori", 40, 21),
)


def test_turns_get_names_seats_and_overlap(household):
    found = household.diarize(meeting(*SEATED), RATE)
    check(found, SEATED, 0.6)
    assert [turn.overlap for turn in found] == [True, True, False, False, False]
    assert (
        max(degrees_off(turn.azimuth_deg, seat) for turn, (_, seat, _) in zip(found, SEATED)) < 10
    )


def test_two_people_in_one_seat_are_two(household):
    turns = tuple((name, 40, 6 * n) for n, name in enumerate(["cori", "john"] * 2))
    check(household.diarize(meeting(*turns), RATE), turns, 1.2)


def test_one_who_changes_seat_stays_one(household):
    turns = (("cori", 40, 0), ("john", 200, 6), ("cori", 290, 12), ("john", 200, 18))
    found = household.diarize(meeting(*turns), RATE)
    check(found, turns, 0.6)
    assert degrees_off(found[2].azimuth_deg, 290) < 10


def test_one_microphone_and_nobody_enrolled():
    found = farfield.Recognizer().diarize(meeting(*SEATED)[0], RATE)
    assert [turn.speaker for turn in found] == ["speaker-1", "speaker-2"] * 2 + ["speaker-1"]
    assert {turn.azimuth_deg for turn in found} == {None}


@pytest.mark.parametrize("count", [1, 3])
def test_a_given_count_holds(count):
    found = farfield.Recognizer().diarize(meeting(*SEATED)[0], RATE, speakers=count)
    assert len({turn.speaker for turn in found}) == count


@pytest.mark.parametrize(("seconds", "turns"), [(0, 0), (0.01, 0), (1.2, 1)])
def test_very_short_recordings(household, seconds, turns):
    assert len(household.diarize(example("kitchen")[:, : round(seconds * RATE)], RATE)) == turns
    assert household.diarize(np.zeros((4, 2 * RATE)), RATE) == []


def test_the_command_writes_rttm_json_and_a_picture_whatever_the_jobs(run, tmp_path):
    soundfile.write("my meeting.wav", np.tile(meeting(*SEATED), 2).T, RATE)
    common = [
        "diarize",
        "my meeting.wav",
        "--array",
        "respeaker-4",
        "--json",
        "--enroll",
        EXAMPLES / "people",
    ]
    turns = run(*common, "-o", "out.rttm", "--plot", "out.png", "--jobs", 2).objects
    assert turns == run(*common, "--jobs", 1).objects
    rows = [line.split() for line in (tmp_path / "out.rttm").read_text().splitlines()]
    assert {(len(row), row[1]) for row in rows} == {(10, "my_meeting")}
    assert [(float(row[3]), row[7]) for row in rows] == [
        (t["start_s"], t["speaker"]) for t in turns
    ]
    assert (tmp_path / "out.png").stat().st_size > 10_000
    assert run("diarize", "my meeting.wav", "-o", "my meeting.wav").status == 2


def test_rttm_keeps_names_apart(tmp_path):
    names = ["Ann Lee", "Ann_Lee", "<NA>", "Zoë=<b>"]
    write_rttm(tmp_path / "r", [Turn(0, 1, name, None, False) for name in names], "m")
    labels = [line.split()[7] for line in (tmp_path / "r").read_text("utf-8").splitlines()]
    assert labels == ["Ann_Lee_", "Ann_Lee", "_NA>", "Zoë=<b>"]


def test_a_name_gives_that_persons_direction_while_another_talks(run):
    for name, azimuth_deg in [("cori", 140), ("john", 300)]:
        options = ["--array", "respeaker-4", "--enroll", EXAMPLES / "people", "--json"]
        (found,) = run("locate", EXAMPLES / "two-talkers.flac", "--speaker", name, *options).objects
        assert found["sources"][0]["speaker"] == name
        assert degrees_off(found["sources"][0]["azimuth_deg"], azimuth_deg) < 10


def test_the_steered_score_peaks_at_the_talker_in_the_open():
    array = farfield.load_array("wall")
    recognizer = farfield.Recognizer(array=array, enroll=EXAMPLES / "people")
    heard = delayed(voice("john", 2), plane_wave_delays_s(array.positions, unit_vectors(60, 15)))
    best = recognizer.steer(heard, RATE)[0]
    assert best.speaker == "john"
    assert degrees_off(best.peak[0], 60) < 10
