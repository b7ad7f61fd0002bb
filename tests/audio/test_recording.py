import numpy as np
import pytest
import soundfile
from support import RATE, SHARED, error_db, voice

from farfield import FarfieldError, Recording
from farfield.audio import Stft


@pytest.mark.parametrize(
    ("name", "form", "subtype", "limit_db"),
    [
        ("a.wav", "WAV", "PCM_16", -80),
        ("a.flac", "FLAC", "PCM_16", -80),
        ("a.sph", "NIST", "PCM_16", -80),
        ("a.sph", "NIST", "ULAW", -30),
        ("a.opus", "OGG", "OPUS", -8),
        ("a.mp3", "MP3", "MPEG_LAYER_III", -12),
    ],
)
def test_formats_give_their_samples_back(tmp_path, name, form, subtype, limit_db):
    soundfile.write(tmp_path / name, voice("john", 1), RATE, subtype, format=form)
    assert error_db(Recording.open(tmp_path / name).read()[0], voice("john", 1)) < limit_db


def test_blocks_do_not_change_what_is_read(rng):
    recording = Recording.open(rng.standard_normal((3, 700_000)), 44_100).part(start_s=1, end_s=15)
    whole = recording.read(RATE)
    assert whole.shape == (3, 14 * RATE)
    assert np.array_equal(np.hstack(list(recording.blocks(0.37, RATE))), whole)


def test_channel_files_are_read_in_natural_order_despite_their_lengths(tmp_path):
    for number in (1, 2, 10):
        soundfile.write(
            tmp_path / f"ch{number}.wav", np.full(RATE + 160 * number, number / 16), RATE
        )
    assert Recording.open(f"{tmp_path}/ch*.wav").read()[:, 0].tolist() == [1 / 16, 2 / 16, 10 / 16]
    listed = Recording.open(f"{tmp_path}/ch10.wav,{tmp_path}/ch1.wav").read()
    assert listed[:, -1].tolist() == [10 / 16, 0]
    soundfile.write(tmp_path / "ch3.wav", np.zeros((RATE, 2)), RATE)
    with pytest.raises(FarfieldError, match=r"ch3.wav has 2 channels.* 4 files"):
        Recording.open(f"{tmp_path}/ch*.wav")


def test_a_path_that_exists_is_taken_literally(tmp_path):
    soundfile.write(tmp_path / "a,b[1]*.wav", np.zeros(100), RATE)
    assert Recording.open(str(tmp_path / "a,b[1]*.wav")).read().shape == (1, 100)


@pytest.mark.parametrize("length", [None, b"\0\0\0\0", b"\xff\xff\xff\xff"])
def test_a_cut_or_streamed_wav_is_read_as_far_as_it_goes(tmp_path, length):
    path = tmp_path / "a.wav"
    soundfile.write(path, voice("john", 1), RATE, "PCM_16")
    data = bytearray(path.read_bytes()[: 44 + 2 * 9000])
    if length:
        data[4:8] = data[40:44] = length
    path.write_bytes(data)
    recording = Recording.open(path)
    assert np.array_equal(recording.read()[0], voice("john", 1)[:9000])
    assert recording.duration_s == pytest.approx(9000 / RATE, abs=0.01)


def test_nan_is_refused_with_its_time():
    samples = np.zeros((2, RATE))
    samples[1, 8000] = np.nan
    with pytest.raises(FarfieldError, match=r"channel 1 at 0.500 s"):
        Recording.open(samples, RATE).read()


def test_integers_and_transposed_arrays_are_understood(rng):
    whole = rng.integers(-30_000, 30_000, (RATE, 2), np.int16)
    assert np.array_equal(Recording.open(whole, RATE).read(), whole.T / 32768)
    with pytest.raises(FarfieldError, match="needs its rate"):
        Recording.open(whole)


@pytest.mark.parametrize("length", [1, 255, 256, 5000])
def test_the_stft_inverts(rng, length):
    stft, samples = Stft(1024, 256), rng.standard_normal((2, length), np.float32)
    assert error_db(stft.inverse(stft.forward(samples), length), samples) < -110


@pytest.mark.skipif(not SHARED.exists(), reason="needs the shared data")
def test_files_from_other_projects_open():
    paths = [*SHARED.glob("formats/*/*.wav"), *SHARED.glob("formats/*/*.m4a")]
    assert len(paths) > 30
    assert all(Recording.open(path).read().size for path in paths)


@pytest.mark.parametrize("name", ["phone.m4a", "film.mp4"])
def test_a_phone_recording_and_the_sound_of_a_video_are_read(name, tmp_path):
    import av

    tones = 0.3 * np.sin(2 * np.pi * np.outer([440, 1000], np.arange(48_000)) / 48_000)
    with av.open(tmp_path / name, "w") as container:
        pictures = (
            container.add_stream("mpeg4", 5, width=16, height=16) if name == "film.mp4" else None
        )
        stream = container.add_stream("aac", 48_000, layout="stereo")
        frame = av.AudioFrame.from_ndarray(tones.astype(np.float32), "fltp", "stereo")
        frame.sample_rate, frame.pts = 48_000, 0
        container.mux([*stream.encode(frame), *stream.encode()])
        if pictures:
            container.mux([*pictures.encode(av.VideoFrame(16, 16, "yuv420p")), *pictures.encode()])
    samples = Recording.open(tmp_path / name).read(16_000)[:, :16_000]
    assert abs(np.fft.rfft(samples)).argmax(axis=1).tolist() == [440, 1000]
