"""What to train, and on what."""

from dataclasses import dataclass

from farfield.errors import FarfieldError
from farfield.features import FeatureSettings, MelSettings
from farfield.training.views import View


@dataclass(frozen=True)
class Sampling:
    """How a corpus is cut into examples.

    Attributes:
        chunk_s: The shortest and the longest example. They should span the lengths of the tests.
        session_s: Each view takes at least and at most this much from a session, so that
            speakers count about alike.
        speeds: Every speed other than 1 makes a new speaker of each real one.
    """

    chunk_s: tuple[float, float] = (2.5, 10)
    session_s: tuple[float, float] = (8, 40)
    speeds: tuple[float, ...] = (1, 0.9, 1.1)
    seed: int = 0


@dataclass(frozen=True)
class TrainingSettings:
    """Sizes and data for `train`.

    Attributes:
        features: One i-vector system is trained on each, and their i-vectors are joined.
        traits: Whether the voice's long-term spectrum and pitch join them.
        channel_rank: If given, PLDA's residual is a subspace of this rank plus a diagonal.
        extractor_sees, plda_sees: Views, as `View.parse` reads them.
        calibration_sees: The conditions in which the false-accept rates must hold.
        ivector_dims: None makes GMM-UBM speaker models, from the first features, and no i-vectors.
        held_out: The share of speakers kept for calibration alone.
    """

    features: tuple[FeatureSettings, ...] = (
        FeatureSettings(),
        FeatureSettings(MelSettings(16_000, 30, high_hz=-400), cepstra=20, deltas=2, floor_db=40),
    )
    traits: bool = True
    sampling: Sampling = Sampling()
    components: int = 128
    full_covariance: bool = False
    ivector_dims: int | None = 200
    lda_dims: int = 200
    shrinkage: float = 0.05
    speaker_rank: int | None = None
    channel_rank: int | None = None
    ubm_passes: int = 4
    extractor_passes: int = 5
    extractor_sees: tuple[str, ...] = ("clean", "near", "rooms")
    plda_sees: tuple[str, ...] = (
        "clean",
        "near",
        "rooms",
        "noise*0.5",
        "babble*0.25",
        "telephone*0.5",
    )
    calibration_sees: tuple[str, ...] = ("clean", "rooms", "noise")
    held_out: float = 0.12

    def __post_init__(self) -> None:
        sizes = ("components", "ivector_dims", "lda_dims", "extractor_passes")
        for name in (*sizes, "speaker_rank", "channel_rank"):
            if (value := getattr(self, name)) is not None and not 1 <= value <= 8192:
                raise FarfieldError(f"{name} must be from 1 to 8192, not {value}")
        for views in (self.extractor_sees, self.plda_sees, self.calibration_sees):
            if not [View.parse(view) for view in views]:
                raise FarfieldError("each stage of training needs at least one view")


_CLEAN = ("clean",)
PRESETS = {
    "default": TrainingSettings(),
    "quick": TrainingSettings(
        features=(FeatureSettings(),),
        sampling=Sampling(speeds=(1,)),
        components=32,
        ivector_dims=50,
        lda_dims=40,
        extractor_passes=3,
        extractor_sees=_CLEAN,
        plda_sees=("clean", "rooms"),
        calibration_sees=("clean", "rooms"),
    ),
    "gmm-ubm": TrainingSettings(
        features=(FeatureSettings(cepstra=20),),
        sampling=Sampling(speeds=(1,)),
        components=256,
        ivector_dims=None,
        extractor_sees=("clean", "rooms"),
        calibration_sees=("clean", "rooms"),
    ),
    "thesis": TrainingSettings(
        features=(
            FeatureSettings(MelSettings(8000, 24, low_hz=120, high_hz=-200), 20, 2, 300, 50),
        ),
        traits=False,
        sampling=Sampling(chunk_s=(6, 15), session_s=(0, 600), speeds=(1,)),
        components=2048,
        ivector_dims=600,
        lda_dims=200,
        extractor_passes=4,
        extractor_sees=_CLEAN,
        plda_sees=_CLEAN,
        calibration_sees=_CLEAN,
    ),
}
