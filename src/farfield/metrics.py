"""How good scores are: EER, minimum detection costs and Cllr.

A threshold accepts the scores above it, and never parts equal scores. The EER is where the
straight line between two neighbouring thresholds' error rates has as many misses as false
alarms, so scores that are all equal give 50 %.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from farfield.errors import FarfieldError
from farfield.types import Flags, Index, Real

# Cost of a miss, cost of a false alarm, and prior of a target, in NIST's evaluations.
DCF08, DCF10 = (10, 1, 0.01), (1, 1, 0.001)
Rate = TypeVar("Rate", float, Real)
_RESAMPLES = 1000
_LEVELS = 512


@dataclass(frozen=True)
class Evaluation:
    """Rates are fractions. `eer_interval` holds the EER with 95 % confidence."""

    eer: float
    eer_interval: tuple[float, float] | None
    min_dcf08: float
    min_dcf10: float
    cllr: float
    targets: int
    nontargets: int


def det_curve(scores: Real, targets: Flags) -> tuple[Real, Real]:
    """Miss and false-alarm rates at the curve's corners, from accepting all to accepting none."""
    wanted, unwanted = np.sort(scores[targets]), np.sort(scores[~targets])
    if not len(wanted) or not len(unwanted):
        raise FarfieldError(
            f"error rates need both kinds of trial, but there are {len(wanted)} targets "
            f"and {len(unwanted)} nontargets"
        )
    levels = np.unique(wanted)  # the curve turns only just below and just above a target's score

    def rejected(ordered: Real) -> Real:
        edges = [
            np.searchsorted(ordered, levels, "left"),
            np.searchsorted(ordered, levels, "right"),
        ]
        return np.r_[0, np.column_stack(edges).ravel() / len(ordered), 1]

    return rejected(wanted), 1 - rejected(unwanted)


def equal_error_rate(misses: Real, false_alarms: Real) -> float:
    gap = misses - false_alarms
    after = int(np.argmax(gap >= 0))
    return float(np.interp(0, gap[after - 1 : after + 1], misses[after - 1 : after + 1]))


def min_dcf(misses: Real, false_alarms: Real, costs: tuple[float, float, float]) -> float:
    """The least cost over thresholds, as a share of the cost of deciding without listening."""
    miss, false_alarm = costs[0] * costs[2], costs[1] * (1 - costs[2])
    return float((miss * misses + false_alarm * false_alarms).min() / min(miss, false_alarm))


def cllr(scores: Real, targets: Flags) -> float:
    """The cost in bits of taking scores as natural log-likelihood ratios. Silence costs 1."""
    wanted, unwanted = np.logaddexp(0, -scores[targets]), np.logaddexp(0, scores[~targets])
    return float((wanted.mean(dtype=float) + unwanted.mean(dtype=float)) / (2 * np.log(2)))


def recovery_from_error(eer: Rate, *, far: Rate, clean: Rate) -> Rate:
    """The share of the gap between one far microphone and clean speech that is closed (6.2)."""
    return (far - eer) / (far - clean)


def resampled_eers(scores: Real, targets: Flags, speakers: Index, *, seed: int = 0) -> Real:
    """The EER in 1000 resamples of the speakers, numbered from 0, that trials belong to.

    It is NaN where a resample lacks one kind of trial. A seed draws the same speakers for any
    scores, so two systems can be compared resample by resample. Each speaker's scores are counted
    into bins once, which makes a resample a weighted sum.
    """
    count, rng = int(speakers.max()) + 1, np.random.default_rng(seed)
    edges = np.unique(np.quantile(scores[targets], np.linspace(0, 1, _LEVELS), method="nearest"))
    edges = np.column_stack([edges, np.nextafter(edges, np.inf)]).ravel()
    width = len(edges) + 1
    # Beyond a few thousand, speakers are resampled in groups, which keeps the table small.
    groups = min(count, 4096)
    table = np.zeros(groups * 2 * width)
    for start in range(0, len(scores), 1 << 20):
        part = slice(start, start + (1 << 20))
        kinds = speakers[part].astype(np.int64) % groups * 2 + targets[part]
        cells = kinds * width + np.searchsorted(edges, scores[part], "right")
        table += np.bincount(cells, minlength=len(table))
    draws = rng.multinomial(groups, np.full(groups, 1 / groups), _RESAMPLES)
    below = (draws @ table.reshape(groups, -1)).reshape(-1, 2, width).cumsum(axis=2)
    rates = [
        equal_error_rate(np.r_[0, wanted / wanted[-1]], np.r_[1, 1 - unwanted / unwanted[-1]])
        if wanted[-1] and unwanted[-1]
        else np.nan
        for unwanted, wanted in below
    ]
    return np.array(rates)


def evaluate(
    scores: Real, targets: Flags, speakers: Index | None = None, *, seed: int = 0
) -> Evaluation:
    """All measures of (trials,) scores. `speakers`, one a trial, gives the EER its interval."""
    scores, targets = np.asarray(scores), np.asarray(targets, bool)
    if not np.isfinite(scores).all():
        raise FarfieldError(f"score {np.argmin(np.isfinite(scores))} is not a finite number")
    curve = det_curve(scores, targets)
    interval = None
    if speakers is not None and len(np.unique(speakers[targets])) > 1:
        resampled = resampled_eers(scores, targets, speakers, seed=seed)
        low, high = np.nanquantile(resampled, [0.025, 0.975]).tolist()
        # No resample shows an error that the trials lack, so few trials bound it by their count.
        fewest = min(targets.sum(), (~targets).sum())
        interval = low, max(high, min(float(1 - 0.05 ** (1 / fewest)), 0.5))
    return Evaluation(
        eer=equal_error_rate(*curve),
        eer_interval=interval,
        min_dcf08=min_dcf(*curve, DCF08),
        min_dcf10=min_dcf(*curve, DCF10),
        cllr=cllr(scores, targets),
        targets=int(targets.sum()),
        nontargets=int((~targets).sum()),
    )
