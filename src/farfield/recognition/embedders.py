"""From a voice to a vector, by an i-vector extractor or by a pretrained network."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from farfield.errors import FarfieldError, listed
from farfield.features import FeatureSettings, MelSettings, Speech, log_mel
from farfield.features.traits import voice_traits
from farfield.frontend import RATE
from farfield.speakers import Gmm, ImpostorTail, TotalVariability
from farfield.speakers.network import Network
from farfield.speakers.projection import unit_length
from farfield.types import Real


class VectorEmbedder:
    """An embedder whose embeddings are (dims,)."""

    def combine(
        self, embeddings: Sequence[Real], weights: Sequence[float], channels: Sequence[int] = ()
    ) -> Real:
        """One embedding from several of one talker: of several channels, or of several times."""
        return np.average(embeddings, axis=0, weights=weights).astype(np.float32)

    def likeness(self, first: Real, second: Real) -> float:
        return float(unit_length(first) @ unit_length(second))

    def restored(self, values: Real) -> Real:
        return values


@dataclass(frozen=True, eq=False)
class FrameEmbedder:
    """For GMM speaker models, the embedding is the frames themselves, each after its channel."""

    features: FeatureSettings

    @property
    def dims(self) -> int:
        raise FarfieldError(
            "GMM speaker models have no embedding of a fixed size, which this needs: "
            "give an i-vector model or a network with --model"
        )

    @property
    def fingerprint(self) -> str:
        return "frames:" + hashlib.sha256(json.dumps(asdict(self.features)).encode()).hexdigest()

    def embed(self, signal: Real, speech: Speech) -> Real:
        return np.pad(self.features.extract(signal, speech), [(0, 0), (1, 0)])

    def combine(
        self, embeddings: Sequence[Real], weights: Sequence[float], channels: Sequence[int] = ()
    ) -> Real:
        frames = np.vstack(embeddings)
        if channels:
            frames[:, 0] = np.repeat(channels, [len(each) for each in embeddings])
        return frames

    def likeness(self, first: Real, second: Real) -> float:
        """Normalised features keep a voice in how they vary together."""
        return -float(np.linalg.norm(np.corrcoef(first[:, 1:].T) - np.corrcoef(second[:, 1:].T)))

    def restored(self, values: Real) -> Real:
        return values.reshape(-1, 1 + self.features.dims)


@dataclass(frozen=True, eq=False)
class IvectorSystem:
    """The thesis's chain from features to an i-vector."""

    features: FeatureSettings
    ubm: Gmm
    extractor: TotalVariability

    def ivector(self, signal: Real, speech: Speech) -> Real:
        counts, first = self.ubm.centred_statistics(self.features.extract(signal, speech))
        if self.extractor.is_large:
            return self.extractor.extract_one(counts, first)
        return self.extractor.extract(counts[None], first[None])[0]


@dataclass(frozen=True, eq=False)
class IvectorEmbedder(VectorEmbedder):
    """The i-vectors of one or more systems side by side, each at unit length.

    Attributes:
        trait_scaling: (2, TRAITS) offset and scale of the `voice_traits` that follow them, if any.
    """

    systems: tuple[IvectorSystem, ...]
    trait_scaling: Real | None = None

    @property
    def dims(self) -> int:
        traits = 0 if self.trait_scaling is None else self.trait_scaling.shape[1]
        return sum(system.extractor.rank for system in self.systems) + traits

    @cached_property
    def fingerprint(self) -> str:
        """The same for two embedders exactly when their embeddings can be compared."""
        digest = hashlib.sha256(b"" if self.trait_scaling is None else self.trait_scaling.tobytes())
        for system in self.systems:
            for array in (system.ubm.means, system.ubm.covariances, system.extractor.loadings):
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def embed(self, signal: Real, speech: Speech) -> Real:
        traits = None if self.trait_scaling is None else voice_traits(signal, speech)
        return self.join([system.ivector(signal, speech) for system in self.systems], traits)

    def join(self, ivectors: list[Real], traits: Real | None) -> Real:
        """(..., dims) embeddings from each system's (..., rank) i-vectors and (..., TRAITS)."""
        parts = [unit_length(each) for each in ivectors]
        if self.trait_scaling is not None:
            parts.append((traits - self.trait_scaling[0]) * self.trait_scaling[1])
        return np.concatenate(parts, axis=-1)


@dataclass(frozen=True)
class Family:
    """What a maker's networks were trained on: log-mel bands with their mean removed.

    Attributes:
        scale: Of samples in −1 to 1.
        tail: The cosines that impostors are assumed to reach until `adapt` has measured them.
    """

    mel: MelSettings
    scale: float
    tail: ImpostorTail


# CAM++'s cosines between similar voices of the training speech: stricter than its makers' 0.33.
_TAIL = ImpostorTail(0.27, 0.088)
FAMILIES = {
    "wespeaker": Family(MelSettings(RATE, 80, window="hamming"), 32768, _TAIL),
    "3d-speaker": Family(MelSettings(RATE, 80, window="povey"), 1, _TAIL),
}
_LONG_PAUSE_S = 1.5


@dataclass(frozen=True, eq=False)
class NetworkEmbedder(VectorEmbedder):
    network: Network
    family: str

    @classmethod
    def open(cls, path: Path, family: str | None = None) -> "NetworkEmbedder":
        """Tell the family from a description beside the file, its metadata, or its names."""
        network = Network(path.absolute())
        metadata, description = network.metadata, path.with_suffix(".json")
        if family is None and description.exists():
            try:
                family = dict(json.loads(description.read_text("utf-8-sig"))).get("family")
            except (ValueError, TypeError) as error:
                raise FarfieldError(f"{description}: not a JSON object ({error})") from error
        family = family or metadata.get("framework")
        if family is None and list(network.inputs) == ["feats"] and network.outputs[-1] == "embs":
            family = "wespeaker"
        if (family := str(family).lower()) not in FAMILIES:
            raise FarfieldError(
                f"{path}: cannot tell which features this network needs. If it is of a known "
                f'family ({listed(FAMILIES)}), write {{"family": "NAME"}} into {description}'
            )
        shape, *others = network.inputs.values()
        bands = FAMILIES[family].mel.bands
        if others or len(shape) != 3 or (isinstance(shape[2], int) and shape[2] != bands):
            raise FarfieldError(f"{path}: takes {network.inputs}, not (batch, frames, {bands})")
        if metadata.get("sample_rate", str(RATE)) != str(RATE):
            raise FarfieldError(f"{path}: made for {metadata['sample_rate']} Hz, not {RATE} Hz")
        return cls(network, family)

    @cached_property
    def dims(self) -> int:
        features = np.random.default_rng(0).standard_normal((100, FAMILIES[self.family].mel.bands))
        return len(self.network(features))

    @cached_property
    def fingerprint(self) -> str:
        with self.network.path.open("rb") as file:
            return f"{self.family}:{hashlib.file_digest(file, 'sha256').hexdigest()}"

    def embed(self, signal: Real, speech: Speech) -> Real:
        family = FAMILIES[self.family]
        # At one level, since the logarithm's floor would otherwise flatten quiet recordings.
        features = log_mel(signal * np.float32(0.5 * family.scale / abs(signal).max()), family.mel)
        # Networks are trained with the pauses of speech, but not with long silences.
        spoken = speech.presence_at(family.mel.times_s(len(features))) > 0.5
        reach = round(_LONG_PAUSE_S / family.mel.hop_s)
        near = np.convolve(spoken, np.ones(2 * reach + 1))[reach:-reach] > 0
        features = features[near] if near.any() else features
        return self.network(features - features.mean(axis=0))


Embedder = IvectorEmbedder | NetworkEmbedder | FrameEmbedder
