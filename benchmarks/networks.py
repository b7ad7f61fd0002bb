"""Embedding a corpus with a network beside sherpa-onnx, and the memory of ten million trials."""

import kaldi_native_fbank as kaldi
import numpy as np
import onnx
import onnxruntime
import sherpa_onnx
import soundfile
from timing import FARFIELD, note, process, row, seconds

import farfield
from farfield.corpora import Corpus, Embeddings, load_corpus


def plain_embedding(session, path):
    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins, options.mel_opts.high_freq = 0, 80, 0
    bank = kaldi.OnlineFbank(options)
    bank.accept_waveform(16_000, soundfile.read(path, always_2d=True)[0][:, 0].tolist())
    frames = np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)])
    return session.run(None, {session.get_inputs()[0].name: (frames - frames.mean(0))[None]})[0][0]


def run(args, folder):
    corpus = Corpus("clean", load_corpus(args.set / "clean").utterances[::6])
    paths = [utterance.locations[0] for utterance in corpus.utterances]
    model, session = farfield.Model.load(args.network), onnxruntime.InferenceSession(args.network)
    described = onnx.load(args.network)
    if all(entry.key != "language" for entry in described.metadata_props):  # sherpa-onnx insists
        described.metadata_props.add(key="language", value="any")
    onnx.save(described, folder / "net.onnx")
    config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(
        model=str(folder / "net.onnx"), num_threads=1
    )
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)

    def theirs():
        for path in paths:
            stream = extractor.create_stream()
            stream.accept_waveform(16_000, soundfile.read(path, dtype="float32")[0])
            stream.input_finished()
            extractor.compute(stream)

    def ours():
        return farfield.embed(
            corpus, model=model, front_end="channel:0", workers=farfield.Workers(1)
        )

    pairs = zip(ours().vectors, (plain_embedding(session, path) for path in paths))
    least = min(a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs)
    check = f"cosine with kaldi-native-fbank ≥ {least:.5f}"
    row(f"CAM++ on {len(paths)} files", "sherpa-onnx", seconds(theirs), seconds(ours), check)


def many_trials(args, folder):
    names = [f"speaker{i // 10:03}-utterance{i:04}" for i in range(4000)]
    vectors = np.random.default_rng(0).standard_normal((4000, farfield.Model.load().embedder.dims))
    stored, trials, scores = folder / "e.npz", folder / "trials", folder / "scores"
    Embeddings(names, vectors, names).save(stored)
    with trials.open("w") as file:
        for a in names[:2500]:
            file.writelines(f"{a} {b} {'' if a[:10] == b[:10] else 'non'}target\n" for b in names)
    for command in (
        ["score", trials, "--enroll", stored, "--test", stored, "-o", scores],
        ["evaluate", trials, scores],
    ):
        elapsed, megabytes = process(*FARFIELD, *command)
        note(f"`{command[0]}`, 10⁷ trials", f"{elapsed:.3g} s, {megabytes:.0f} MB")
