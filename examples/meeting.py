"""Stage a conversation as meeting.wav, in which cori changes seat, and tell who spoke when."""

from pathlib import Path

import numpy as np

import farfield
from farfield.audio import write_audio
from farfield.geometry import unit_vectors
from farfield.rooms import play

RATE, PEOPLE = 16_000, Path(__file__).parent / "people"
TURNS = [
    ("cori", 40, 0),
    ("john", 200, 3.8),
    ("cori", 40, 9.5),
    ("john", 200, 15),
    ("cori", 290, 21),
]

room, table = farfield.Room((5.5, 4.6, 2.7), rt60_s=0.4), np.array([2.6, 2.2, 1])
mics, sound = table + farfield.load_array("respeaker-4").positions, np.zeros((4, 27 * RATE))
for number, (name, azimuth_deg, start_s) in enumerate(TURNS):
    words = farfield.Recording.open(PEOPLE / f"{name}.flac").part(
        start_s=2 * number, end_s=2 * number + 5
    )
    heard = play(
        words.read()[0], room.responses(table + 1.5 * unit_vectors(azimuth_deg, 10), mics, RATE)[0]
    )
    sound[:, round(start_s * RATE) :][:, : heard.shape[1]] += heard
write_audio("meeting.wav", sound, RATE)

for turn in farfield.Recognizer(array="respeaker-4", enroll=PEOPLE).diarize("meeting.wav"):
    print(f"{turn.start_s:5.1f} to {turn.end_s:4.1f} s: {turn.speaker} at {turn.azimuth_deg:.0f}°")
