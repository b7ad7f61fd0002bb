"""Corpora, trial lists, scores and embeddings, as researchers keep them."""

from farfield.corpora.corpus import Corpus, Utterance
from farfield.corpora.embeddings import Embeddings, holds_embeddings
from farfield.corpora.loading import load_corpus
from farfield.corpora.trials import Trials, read_conditions, read_scores, read_trials, write_scores

__all__ = [
    "Corpus",
    "Embeddings",
    "Trials",
    "Utterance",
    "holds_embeddings",
    "load_corpus",
    "read_conditions",
    "read_scores",
    "read_trials",
    "write_scores",
]
