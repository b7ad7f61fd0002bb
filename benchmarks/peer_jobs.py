"""The whole jobs as people put them together today. Nothing here uses farfield."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile

RATE = 16_000
FEATURES = """
compute-mfcc-feats --num-ceps=20 --num-mel-bins=30 --high-freq=-400 --dither=0 scp:wav.scp ark:mfcc
compute-vad --vad-energy-threshold=5.5 --vad-energy-mean-scale=0.5 ark:mfcc ark:vad
add-deltas ark:mfcc ark:- | apply-cmvn-sliding --center=true --cmn-window=300 ark:- ark:- |
    select-voiced-frames ark:- ark,s,cs:vad ark:feats
"""
POSTERIORS = "gmm-global-get-post --n=20 --min-post=0.025 ubm ark:feats ark:post\n"
EXTRACT = """ivector-extract --compute-objf-change=false ie ark:feats ark,s,cs:post ark:- |
    ivector-normalize-length ark:- ark:raw
"""
PROJECT = """ivector-subtract-global-mean mean ark:raw ark:- | transform-vec lda ark:- ark:- |
    ivector-normalize-length ark:- ark:vectors
"""
TRAIN = f"""{FEATURES}
gmm-global-init-from-feats --num-gauss=512 --num-gauss-init=256 --num-iters=10 \\
    --num-frames=500000 --num-threads=1 ark:feats ubm
gmm-gselect --n=30 ubm ark:feats ark:selected
for pass in 1 2 3 4; do
    gmm-global-acc-stats --gselect=ark,s,cs:selected ubm ark:feats acc; gmm-global-est ubm acc ubm
done
gmm-global-to-fgmm ubm full; ivector-extractor-init --ivector-dim=200 --use-weights=false full ie
{POSTERIORS}
for pass in 1 2 3 4 5; do
    ivector-extractor-acc-stats --num-threads=1 --update-variances=false \\
        ie ark:feats ark,s,cs:post acc
    ivector-extractor-est --num-threads=1 ie acc ie
done
{EXTRACT}
ivector-mean ark:raw mean
ivector-compute-lda --dim=150 'ark:ivector-subtract-global-mean ark:raw ark:- |' ark:utt2spk lda
{PROJECT}
ivector-compute-plda ark:spk2utt ark:vectors plda
"""


def kaldi_programs(script, folder, files):
    (folder / "wav.scp").write_text("".join(f"{key} {files[key]}\n" for key in sorted(files)))
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=folder, check=True)


def train(data, folder):
    folder.mkdir()
    files = {"-".join(path.relative_to(data).parts): path for path in data.rglob("*.wav")}
    speakers = {}
    for key in sorted(files):
        speakers.setdefault(files[key].relative_to(data).parts[0], []).append(key)
    (folder / "spk2utt").write_text(
        "".join(f"{who} {' '.join(own)}\n" for who, own in speakers.items())
    )
    (folder / "utt2spk").write_text(
        "".join(f"{key} {who}\n" for who, own in speakers.items() for key in own)
    )
    kaldi_programs(TRAIN, folder, files)


def recordings(trials, root, condition):
    pairs = [line.split()[:2] for line in trials.read_text().splitlines()]
    for folder, names in zip(("enroll", condition), zip(*pairs)):
        for name in sorted(set(names)):
            yield name, soundfile.read(root / folder / f"{name}.flac", dtype="float32")[0].T


def dereverberated(samples):
    """(frames, bins, channels) spectra, at the settings of farfield's `wpe`."""
    from nara_wpe.utils import stft
    from nara_wpe.wpe import wpe_v8

    spectra = stft(samples, 1024, 256).astype(np.complex64).transpose(2, 0, 1)
    return wpe_v8(spectra, taps=5, delay=2, iterations=2).transpose(2, 0, 1)


def signals(spectra):
    from nara_wpe.utils import istft

    return istft(spectra.transpose(2, 0, 1), 1024, 256)


def delay_and_sum(samples):
    summed = np.zeros(samples.shape[1])
    for start in range(0, samples.shape[1] - 8000, 4000):
        spectra = np.fft.rfft(samples[:, start : start + 8000] * np.hanning(8000))
        cross = spectra * spectra[0].conj()
        lags = (
            np.roll(np.fft.irfft(cross / (abs(cross) + 1e-20)), 16, axis=1)[:, :33].argmax(1) - 16
        )
        shifts = np.exp(2j * np.pi * np.outer(lags, np.fft.rfftfreq(8000)))
        summed[start : start + 8000] += np.fft.irfft((spectra * shifts).mean(axis=0))
    return summed


def kaldi(trials, root, condition, folder, output):
    files = {}
    for name, samples in recordings(trials, root, condition):
        signal = samples if samples.ndim == 1 else delay_and_sum(signals(dereverberated(samples)))
        files[name] = folder / f"{name}.wav"
        soundfile.write(files[name], 0.5 * signal / abs(signal).max(), RATE)
    score = f"cut -d' ' -f1,2 '{trials}' | "
    score += f"ivector-plda-scoring plda ark:vectors ark:vectors - '{output}'"
    kaldi_programs(FEATURES + POSTERIORS + EXTRACT + PROJECT + score, folder, files)


def network(trials, root, condition, path, output):
    import kaldi_native_fbank
    import onnxruntime
    from pyroomacoustics.bss import auxiva

    options, bands = onnxruntime.SessionOptions(), kaldi_native_fbank.FbankOptions()
    options.intra_op_num_threads = 1
    bands.frame_opts.dither, bands.mel_opts.num_bins = 0, 80
    session = onnxruntime.InferenceSession(path, options)

    def embed(signal):
        bank = kaldi_native_fbank.OnlineFbank(bands)
        bank.accept_waveform(RATE, signal.tolist())
        frames = np.array([bank.get_frame(n) for n in range(bank.num_frames_ready)])
        (vector,) = session.run(
            None, {session.get_inputs()[0].name: (frames - frames.mean(0))[None]}
        )[0]
        return vector / np.linalg.norm(vector)

    vectors = {}
    for name, samples in recordings(trials, root, condition):
        talkers = (
            [samples] if samples.ndim == 1 else signals(auxiva(dereverberated(samples), n_src=2))
        )
        vectors[name] = np.array([embed(each) for each in talkers])
    pairs = [line.split()[:2] for line in trials.read_text().splitlines()]
    output.write_text("".join(f"{a} {b} {(vectors[a] @ vectors[b].T).max()}\n" for a, b in pairs))


def simulate(data, folder):
    """The rooms of the manifest in `folder`."""
    import pyroomacoustics

    pyroomacoustics.constants.set("num_threads", 1)
    for entry in map(json.loads, (folder / "manifest.jsonl").read_text().splitlines()):
        # Sabine's formula cannot give a large room a short RT60, where farfield can.
        size = np.array(entry["room_m"])
        shortest_s = 0.17 * size.prod() / (2 * (size * np.roll(size, 1)).sum())
        absorption, order = pyroomacoustics.inverse_sabine(max(entry["rt60_s"], shortest_s), size)
        room = pyroomacoustics.ShoeBox(
            size, RATE, materials=pyroomacoustics.Material(absorption), max_order=order
        )
        room.add_source(
            entry["sources"][0]["position_m"], soundfile.read(data / f"{entry['id']}.wav")[0]
        )
        room.add_microphone_array(np.transpose(entry["mics_m"])).simulate()
        heard = room.mic_array.signals
        soundfile.write(folder / entry["file"], 0.5 * heard.T / abs(heard).max(), RATE, "PCM_24")


if __name__ == "__main__":
    job = {each.__name__: each for each in (train, kaldi, network, simulate)}[sys.argv[1]]
    job(*map(Path, sys.argv[2:]))
