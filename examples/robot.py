"""Name each utterance of a stream. A device's callback would feed the listener in the same way."""

from pathlib import Path

import farfield

HERE = Path(__file__).parent
recognizer = farfield.Recognizer(array="respeaker-4", enroll=HERE / "people")
listener = recognizer.listener(channels=4, rate=16_000)

utterances = []
for block in farfield.Recording.open(HERE / "kitchen.flac").blocks(0.05):
    utterances += listener.feed(block)
for utterance in utterances + listener.flush():
    for talker in utterance.talkers:
        print(f"{utterance.start_s:.1f} s: {talker.speaker} at {talker.azimuth_deg:.0f}°")
