import numpy as np
import pytest
from support import RATE, example

from farfield import Recording
from farfield.audio import resample
from farfield.frontend import check_channels

SPOIL = {
    "dead": lambda x, rng: 0 * x[2] + 0.01,
    "clipped": lambda x, rng: np.clip(30 * x[2], -1, 1),
    "duplicate": lambda x, rng: 0.5 * x[0],
    "inverted": lambda x, rng: -x[2],
    "noise-only": lambda x, rng: rng.normal(0, 0.1, x.shape[1]),
}


@pytest.mark.parametrize("rate", [RATE, 48_000])
@pytest.mark.parametrize("kind", SPOIL)
def test_a_faulty_channel_is_named_and_does_no_harm(household, caplog, rng, kind, rate):
    samples = resample(example("kitchen"), RATE, rate).copy()
    samples[2] = SPOIL[kind](samples, rng)
    reports = check_channels(Recording.open(samples, rate))
    assert [report.faults for report in reports] == [[], [], [kind], []]
    (talker,) = household.identify(samples, rate).talkers
    assert talker.speaker == "john"
    assert (talker.azimuth_deg is None) == (kind == "dead")
    assert "channel 2" in caplog.text


@pytest.mark.parametrize("name", ["kitchen", "two-talkers", "stranger"])
def test_sound_channels_are_left_alone(name):
    assert not any(report.faults for report in check_channels(Recording.open(example(name), RATE)))
