"""Positions in closed form from delays: linear and spherical intersection (thesis 3.2, 7.1)."""

from itertools import combinations, permutations

import numpy as np

from farfield.errors import FarfieldError
from farfield.geometry import SPEED_OF_SOUND
from farfield.geometry.steering import distances_m
from farfield.localization.directions import spanned_axes
from farfield.types import Index, Real

PEAKS = 4
_DELAY_SPREAD_S = 2.5e-4  # of the Gaussian that weighs how well a point explains the delays
# A quartet's corners go round it. These are its sides, as two parallel pairs of (from, to).
SIDES = np.array([[(0, 1), (3, 2)], [(0, 3), (1, 2)]])


def find_quartets(mics: Real) -> Index:
    """(quartets, 4) the smallest rectangles of microphones, one for each centre."""
    pairs = np.array(list(combinations(range(len(mics)), 2)))
    middles = mics[pairs].mean(axis=1)
    lengths = np.linalg.norm(mics[pairs[:, 0]] - mics[pairs[:, 1]], axis=1)
    found: list[tuple[float, float, list[int]]] = []
    for row, (a, c) in enumerate(pairs):
        gaps = np.linalg.norm(middles[:row] - middles[row], axis=1)
        for b, d in pairs[:row][gaps + abs(lengths[:row] - lengths[row]) < 0.02 * lengths[row]]:
            skew = abs((mics[a] - mics[c]) @ (mics[b] - mics[d])) / lengths[row] ** 2
            found.append((round(lengths[row], 3), skew, [a, b, c, d]))
    quartets: list[list[int]] = []
    for length, _, corners in sorted(found):
        centres = mics[np.array(quartets, int).reshape(-1, 4)].mean(axis=1)
        new = (distances_m(mics[corners].mean(axis=0), centres) > 0.1 * length).all()
        if new and length <= 1.5 * min(found)[0]:
            quartets.append(corners)
    if len(quartets) < 2:
        raise FarfieldError(
            "linear intersection needs two or more rectangles of four microphones, as the 'wall' "
            f"array has; this array has {len(quartets)}"
        )
    return np.array(quartets)


def corrected_delays(peaks: Real) -> Real:
    """(frames, ..., 2) delays of two parallel pairs, chosen among (frames, ..., 2, PEAKS) by 7.1.

    Parallel pairs should agree, the direct sound has the shorter delay, and talkers move slowly.
    """
    chosen, old = np.empty(peaks.shape[:-1]), peaks[0, ..., 0]
    for frame, candidates in enumerate(peaks):
        one, two = np.broadcast_arrays(candidates[..., 0, :, None], candidates[..., 1, None, :])
        one, two = (each.reshape(*each.shape[:-2], -1) for each in (one, two))
        loss = 0.5 * abs(one - two) + 0.1 * (abs(one) + abs(two))
        loss += 0.15 * (abs(one - old[..., :1]) + abs(two - old[..., 1:]))
        best = loss.argmin(axis=-1)[..., None]
        old = np.concatenate([np.take_along_axis(each, best, -1) for each in (one, two)], axis=-1)
        chosen[frame] = old
    return chosen


def linear_intersection(mics: Real, quartets: Index, delays_s: Real) -> Real:
    """Brandstein's (3,) estimate from (quartets, 2, 2) delays of each side's end after its start.

    Each quartet gives a bearing line. The points where two lines come closest are averaged, each
    weighted by how well it explains all the delays.
    """
    ends = mics[quartets[:, SIDES]]
    centres, sides = mics[quartets].mean(axis=1), (ends[..., 1, :] - ends[..., 0, :]).mean(axis=2)
    along = (np.linalg.pinv(sides) @ (-SPEED_OF_SOUND * delays_s.mean(axis=2))[..., None])[..., 0]
    normals, side = np.cross(sides[:, 0], sides[:, 1]), spanned_axes(mics)[1]
    inwards = mics.mean(axis=0) - centres if side is None else side
    normals *= np.where(np.vecdot(normals, inwards) < 0, -1, 1)[:, None]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    lines = along + normals * np.sqrt(np.maximum(1 - np.vecdot(along, along), 0))[:, None]

    points = []
    for own, other in permutations(range(len(quartets)), 2):
        both = np.column_stack([lines[own], -lines[other]])
        reach = np.linalg.lstsq(both, centres[other] - centres[own])[0][0]
        # Lines that part or run side by side meet far away, never behind the wall.
        points.append(centres[own] + lines[own] * (reach if reach > 0.1 else 100))
    distances = distances_m(np.array(points), mics)[:, quartets[:, SIDES]]
    misfit = np.diff(distances)[..., 0] / SPEED_OF_SOUND - delays_s
    surprise = np.square(misfit / _DELAY_SPREAD_S).sum(axis=(1, 2, 3)) / 2
    return np.average(points, axis=0, weights=np.exp(surprise.min() - surprise))


def spherical_position(mics: Real, delays_s: Real, *, interpolate: bool) -> Real:
    """The (3,) position that (mics,) delays point to. The first microphone is the reference.

    With the source at x, a distance R from the reference, every other microphone m gives
    2·mᵀx + 2·d·R = |m|² − d², where d is its extra path. Interpolation solves that for x and R
    at once. Intersection solves it for x given R, and then asks that |x| = R.
    """
    spanned, side = spanned_axes(mics)
    needed = len(spanned) + 1 + (interpolate or side is not None)
    if len(mics) < needed:
        raise FarfieldError(f"this method needs {needed} such microphones, not {len(mics)}")
    others = (mics[1:] - mics[0]) @ spanned.T
    extra = SPEED_OF_SOUND * (delays_s[1:] - delays_s[0])
    known = (np.vecdot(others, others) - extra**2) / 2
    fixed, slope = np.linalg.lstsq(others, np.column_stack([known, -extra]))[0].T
    if interpolate or side is not None:  # a flat array leaves one coordinate for |x| = R to set
        ranges = np.linalg.lstsq(np.column_stack([others, extra]), known)[0][-1:]
    else:
        ranges = np.roots([slope @ slope - 1, 2 * fixed @ slope, fixed @ fixed]).real
    points = []
    for reach in abs(ranges):
        within = fixed + slope * reach
        height = 0 if side is None else side * np.sqrt(max(reach**2 - within @ within, 0))
        points.append(mics[0] + within @ spanned + height)
    paths = distances_m(np.array(points), mics)
    return points[np.square(paths[:, 1:] - paths[:, :1] - extra).sum(axis=1).argmin()]
