"""SRP-PHAT beside pyroomacoustics, and a speaker's mixture beside scikit-learn."""

import warnings

import numpy as np
import pyroomacoustics
from sklearn.mixture import GaussianMixture
from timing import row, seconds

import farfield
from farfield.audio import Stft
from farfield.corpora import load_corpus
from farfield.features import JIN_FEATURES
from farfield.geometry import angles_deg, plane_wave_delays_s
from farfield.localization import SteeredResponse, phase_transform
from farfield.localization.delays import cross_spectra
from farfield.speakers import MixtureBackend


def srp(args, folder):
    """On 2 s of 8 channels. Both sides set their grid up beforehand."""
    mics, stft = farfield.load_array(args.set / "array.txt").positions, Stft(512, 256)
    spectra = stft.forward(
        farfield.Recording.open(sorted((args.set / "reverb").iterdir())[0]).part(end_s=2).read()
    )
    for count, dimensions in [(360, 2), (4000, 3)]:
        peer = pyroomacoustics.doa.SRP(
            mics.T[:dimensions], 16_000, 512, dim=dimensions, n_grid=count
        )
        directions = np.pad(peer.grid.cartesian[:dimensions].T, [(0, 0), (0, 3 - dimensions)])
        response = SteeredResponse(
            plane_wave_delays_s(mics, directions), stft.frequencies_hz(16_000)
        )

        def theirs(peer=peer):
            peer.locate_sources(spectra.swapaxes(0, 1), freq_bins=np.arange(1, 257))

        def ours(response=response):
            return response(cross_spectra(phase_transform(spectra)))

        times = seconds(theirs), seconds(ours, 20)
        peaks = angles_deg(directions[[peer.grid.values.argmax(), ours().argmax()]])[0]
        check = f"correlation {np.corrcoef(peer.grid.values, ours())[0, 1]:.4f}, "
        check += f"peaks {np.ptp(peaks):.0f}° apart"
        row(f"SRP-PHAT, {count} directions", "pyroomacoustics", *times, check)


def speaker_mixture(args, folder):
    """scikit-learn gets just the passes that it needs to reach our likelihood."""
    corpus = load_corpus(args.speech)
    talkative = max(set(corpus.speakers), key=corpus.speakers.count)
    speech = [u.recording().read(16_000)[0] for u in corpus.utterances if u.speaker == talkative]
    frames = JIN_FEATURES.extract(np.concatenate(speech)[: 120 * 16_000])

    def ours():
        return (
            MixtureBackend()
            .enrolments([[np.pad(frames, [(0, 0), (1, 0)])]], np.ones(1))
            .mixtures[0][0][1]
        )

    def theirs(passes):
        return GaussianMixture(
            128, covariance_type="diag", max_iter=passes, tol=0, random_state=0
        ).fit(frames)

    warnings.filterwarnings("ignore", "Best performing initialization")
    reached = ours().log_likelihoods(frames).mean()
    passes = next((n for n in range(1, 100) if theirs(n).score(frames) >= reached), 100)
    check = f"log-likelihood {theirs(passes).score(frames):.3f} after {passes} passes, "
    check += f"ours {reached:.3f}"
    row(
        "A speaker's 128 components, 2 minutes",
        "scikit-learn",
        seconds(lambda: theirs(passes)),
        seconds(ours),
        check,
    )
