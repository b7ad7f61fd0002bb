"""Make the example recordings: example_recordings.py OUT_FOLDER. Needs piper-tts.

Public-domain Piper voices speak our sentences, and a ReSpeaker hears them in a simulated room.
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice

import farfield
from farfield.audio import resample
from farfield.geometry import unit_vectors
from farfield.rooms import NOISES, diffuse_noise, mix, play

RATE = 16_000
VOICES = {
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
}
ENROLMENT = (
    "This is my voice, so that you may know me next time. I usually come home around six, put the "
    "kettle on, and ask what the weather will do. On Sundays I bake bread, water the plants by the "
    "window, and phone my brother about nothing in particular."
)


def speak(name, text):
    model, _ = (
        hf_hub_download("rhasspy/piper-voices", VOICES[name] + end) for end in ("", ".json")
    )
    chunks = list(PiperVoice.load(model).synthesize(text))
    speech = np.concatenate([chunk.audio_float_array for chunk in chunks])
    return resample(speech, chunks[0].sample_rate, RATE)


def in_room(sounds, rng):
    """(signal, azimuth, dB below the first) for each source, 1.8 m from the array."""
    centre, length = np.array([2.6, 2.2, 1.0]), len(sounds[0][0])
    mics = centre + farfield.load_array("respeaker-4").positions
    places = [centre + 1.8 * unit_vectors(azimuth, 15) for _, azimuth, _ in sounds]
    responses = farfield.Room((5.5, 4.6, 2.7), rt60_s=0.45).responses(places, mics, RATE)
    heard = [(play(np.resize(s, length), r), db) for (s, _, db), r in zip(sounds, responses)]
    return mix(heard[0][0], [*heard[1:], (diffuse_noise(mics, length, RATE, rng), 25)])


def main(folder):
    rng = np.random.default_rng(0)
    request = speak(
        "john", "Please turn the oven down, and remind me in twenty minutes to take the pie out."
    )
    question = speak(
        "cori", "Has anybody seen my keys? I am sure that I left them beside the fruit bowl."
    )
    remark = speak(
        "john", "The bus was late again this morning, so I walked along the river instead."
    )
    visit = speak(
        "ljspeech", "Good afternoon, I have a parcel here for the people who live upstairs."
    )
    fan = NOISES["hiss"](len(request), RATE, rng)
    recordings = {
        "people/cori": speak("cori", ENROLMENT),
        "people/john": speak("john", ENROLMENT),
        "kitchen": in_room([(request, 60, 0), (fan, 200, 8)], rng),
        "two-talkers": in_room([(question, 140, 0), (remark, 300, 0)], rng),
        "stranger": in_room([(visit, 20, 0)], rng),
    }
    (folder / "people").mkdir(parents=True, exist_ok=True)
    for name, samples in recordings.items():
        soundfile.write(folder / f"{name}.flac", 0.4 * samples.T / abs(samples).max(), RATE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
