"""The i-vector chain at the thesis's size, beside Kaldi's programs, which must be on the PATH."""

from functools import partial

import kaldiio
import numpy as np
import soundfile
from sklearn.mixture import GaussianMixture
from timing import row, seconds, shell

from farfield import features, speakers
from farfield.corpora import Embeddings, read_scores, read_trials, write_scores
from farfield.speakers.gmm import with_full_covariances

COMPONENTS, RANK, CUT = 2048, 600, 160_000


def run(args, folder):
    kaldi = partial(shell, cwd=folder)
    pieces = [
        soundfile.read(f, dtype="int16")[0] for f in sorted(args.speech.rglob("*.opus"))[::12]
    ]
    cuts = np.resize(np.concatenate(pieces), (256, CUT))
    for index, cut in enumerate(cuts):
        soundfile.write(folder / f"{index}.wav", cut, 16_000)
    (folder / "wav.scp").write_text("".join(f"u{i:03} {i}.wav\n" for i in range(256)))

    def our_mfcc():
        mel = features.MelSettings(16_000, 23)
        read = (soundfile.read(folder / f"{i}.wav", dtype="int16")[0] for i in range(256))
        return [features.mfcc(signal, mel, 20) for signal in read]

    command = "compute-mfcc-feats --dither=0 --num-ceps=20 --use-energy=false scp:wav.scp ark:mfcc"
    theirs, cepstra = seconds(lambda: kaldi(command)), our_mfcc()
    gap = np.abs(next(kaldiio.load_ark(str(folder / "mfcc")))[1] - cepstra[0]).max()
    row("MFCC of 2560 s", "Kaldi", theirs, seconds(our_mfcc), f"differ by {gap:.0e}")

    cuts = [features.sliding_normalize(features.with_deltas(c, 2), 300) for c in cepstra]
    gmm = speakers.fit_gmm(np.concatenate(cuts[64:]), COMPONENTS, passes=(2, 2))
    mixtures(gmm, cuts[:64], folder, kaldi)
    ivectors(gmm, cuts, folder, kaldi)
    plda(folder, kaldi)


def mixtures(gmm, cuts, folder, kaldi):
    def text(name, values):
        rows = "\n".join(" ".join(map(str, line)) for line in np.atleast_2d(values))
        return f"<{name}> [ {rows} ]\n"

    parts = text("WEIGHTS", gmm.weights), text("MEANS_INVVARS", gmm.means / gmm.covariances)
    (folder / "ubm.txt").write_text(
        f"<DiagGMM> {''.join(parts)}{text('INV_VARS', 1 / gmm.covariances)}</DiagGMM>\n"
    )
    kaldiio.save_ark(str(folder / "feats"), {f"u{i:03}": cut for i, cut in enumerate(cuts)})
    kaldi("gmm-global-copy ubm.txt ubm; gmm-global-get-frame-likes ubm ark:feats ark:likes")
    frames = np.concatenate(cuts)
    likes = np.concatenate([each for _, each in kaldiio.load_ark(str(folder / "likes"))])
    check = f"log-likelihoods differ by {np.abs(gmm.posteriors(frames)[1] - likes).mean():.0e}"
    theirs = seconds(
        lambda: kaldi("gmm-global-get-post --n=20 --min-post=0.025 ubm ark:feats ark:post")
    )
    row(
        "Diagonal posteriors of 640 s",
        "Kaldi",
        theirs,
        seconds(lambda: gmm.posteriors(frames)),
        check,
    )
    theirs = seconds(lambda: kaldi("gmm-global-acc-stats ubm ark:feats acc"), 1)
    row(
        "Diagonal EM pass over 640 s",
        "Kaldi",
        theirs,
        seconds(lambda: speakers.GmmStatistics.gather(gmm, frames)),
    )

    full, peer, few = with_full_covariances(gmm), GaussianMixture(COMPONENTS), frames[:4000]
    peer.weights_, peer.means_, peer.precisions_cholesky_ = full.weights, full.means, full.whiteners
    theirs = seconds(lambda: peer.predict_proba(few), 1)
    row("Full posteriors of 40 s", "scikit-learn", theirs, seconds(lambda: full.posteriors(few)))


def ivectors(gmm, cuts, folder, kaldi):
    """Kaldi's time for one utterance is subtracted: that is its loading and writing."""
    kaldi(
        "gmm-global-to-fgmm ubm full;"
        f"ivector-extractor-init --ivector-dim={RANK} --use-weights=false full ie"
    )
    kaldi("subset-feats --n=1 ark:feats ark:one")

    def each(command):
        one, all_64 = (
            seconds(partial(kaldi, command.format(name)), 1) for name in ("one", "feats")
        )
        return (all_64 - one) / 63

    model = speakers.TotalVariability.random(COMPONENTS, 60, RANK, np.random.default_rng(0))
    counts, first = map(np.array, zip(*map(gmm.centred_statistics, cuts)))
    theirs = each("ivector-extract --compute-objf-change=false ie ark:{} ark,s,cs:post ark:out")
    ours = seconds(lambda: model.extract(counts, first), 2) / len(cuts)
    row("An i-vector, in a batch", "Kaldi", theirs, ours)
    row(
        "An i-vector, alone",
        "Kaldi",
        theirs,
        seconds(lambda: model.extract_one(counts[0], first[0])),
    )
    theirs = each("ivector-extractor-acc-stats --num-threads=1 ie ark:{} ark,s,cs:post /dev/null")
    statistics = speakers.IvectorStatistics.empty(model)
    ours = seconds(lambda: statistics.gather(model, counts, first), 2) / len(cuts)
    row("T-matrix E step, an utterance", "Kaldi", theirs, ours)


def plda(folder, kaldi):
    rng, names, labels = (
        np.random.default_rng(0),
        [f"u{i:04}" for i in range(2000)],
        np.arange(2000) // 5,
    )
    vectors = rng.standard_normal((400, 200))[labels] + rng.standard_normal((2000, 200))
    Embeddings(names, vectors, names).save(folder / "v.ark")
    (folder / "spk2utt").write_text(
        "".join(f"s{s:03} {' '.join(names[5 * s :][:5])}\n" for s in range(400))
    )
    (folder / "trials").write_text("".join(f"{a} {b}\n" for a in names[::2] for b in names[1::2]))
    kaldi("ivector-compute-plda ark:spk2utt ark:v.ark plda")
    projection = speakers.Projection(np.zeros(200), np.eye(200))
    fitted = speakers.fit_plda(speakers.SpeakerStatistics.gather(projection(vectors), labels))
    backend = speakers.Backend(projection, speakers.ImpostorTail(0, 1), fitted)

    def ours():
        trials = read_trials(folder / "trials")
        stored, lengths = Embeddings.load(folder / "v.ark").vectors, np.ones(1000)
        sides = (
            backend.enrolments(list(stored[::2, None]), lengths),
            backend.tests(stored[1::2], lengths),
        )
        write_scores(
            folder / "ours", trials, backend.score_pairs(*sides, trials.rows, trials.columns)
        )

    theirs = seconds(
        lambda: kaldi("ivector-plda-scoring plda ark:v.ark ark:v.ark trials theirs"), 1
    )
    elapsed = seconds(ours)
    both = [read_scores(folder / n, read_trials(folder / "trials")) for n in ("ours", "theirs")]
    row(
        "PLDA, 10⁶ trials with text I/O",
        "Kaldi",
        theirs,
        elapsed,
        f"correlation {np.corrcoef(both)[0, 1]:.3f}",
    )
