"""The image method's inner loops (Allen and Berkley, with Peterson's fractional delays).

A windowed sinc for each image would cost a hundred taps. Each image instead adds four powers
of its sub-sample offset to a grid, and one bank of filters then turns that grid into the
response: a Farrow structure, 65 dB from the exact sum.
"""

from functools import cache

import numba
import numpy as np

from farfield.types import Real

PHASES, POWERS = 2, 4
SINC_S = 0.008
HIGH_PASS_HZ = 100


@cache
def farrow_bank(rate: int) -> Real:
    """(PHASES·POWERS, taps) filters: for each phase, the sinc as a cubic in the offset."""
    taps = 2 * round(SINC_S * rate / 2)
    offsets = np.linspace(0, 1, 33)
    bank = []
    for phase in range(PHASES):
        time = np.arange(taps) - (taps // 2 - 1) - (phase + offsets[:, None]) / PHASES
        kernel = np.sinc(time) * 0.5 * (1 + np.cos(2 * np.pi * time / taps))
        bank.append(np.polynomial.polynomial.polyfit(offsets, kernel, POWERS - 1))
    return np.concatenate(bank).astype(np.float32)


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _axis_images(
    size: float, source: float, mic: float, near: float, far: float, reach: float
) -> tuple[Real, Real]:
    """Along one axis, in rising order: each image's offset from the microphone, and its gain."""
    most = int(reach / size) + 2
    offsets, gains = np.empty(2 * most + 1, np.float32), np.empty(2 * most + 1, np.float32)
    for image in range(-most, most + 1):
        mirrored = image & 1
        cell = (image + mirrored) // 2
        offsets[image + most] = 2 * cell * size + (1 - 2 * mirrored) * source - mic
        gains[image + most] = near ** abs(cell - mirrored) * far ** abs(cell)
    return offsets, gains


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def drop_images(
    grid: Real, size: Real, source: Real, mic: Real, walls: Real, omni: float, facing: Real
) -> None:
    """Add every image to the (cells, POWERS) grid. Lengths are in cells.

    Only images inside the sphere of reach are visited, a row at a time: first a loop that
    vectorises, for distances and gains, then one that scatters them.
    """
    reach = len(grid) - 1
    xs, x_gains = _axis_images(size[0], source[0], mic[0], walls[0], walls[1], reach)
    ys, y_gains = _axis_images(size[1], source[1], mic[1], walls[2], walls[3], reach)
    zs, z_gains = _axis_images(size[2], source[2], mic[2], walls[4], walls[5], reach)
    distances, gains = np.empty(len(zs), np.float32), np.empty(len(zs), np.float32)
    pressure, along = np.float32(omni), np.float32((1 - omni) * facing[2])
    for i in range(len(xs)):
        for j in range(len(ys)):
            across = xs[i] * xs[i] + ys[j] * ys[j]
            if across >= reach * reach:
                continue
            half = int(np.sqrt(reach * reach - across) / size[2]) + 1
            first = max(len(zs) // 2 - half, 0)
            row, row_gains = zs[first : len(zs) - first], z_gains[first : len(zs) - first]
            gain = x_gains[i] * y_gains[j]
            aside = np.float32((1 - omni) * (xs[i] * facing[0] + ys[j] * facing[1]))
            for k in range(len(row)):
                distances[k] = np.sqrt(across + row[k] * row[k])
                inverse = np.float32(1) / distances[k]
                pattern = pressure + (aside + along * row[k]) * inverse
                gains[k] = gain * row_gains[k] * pattern * inverse
            for k in range(len(row)):
                cell = np.uint32(distances[k])
                if cell < reach:
                    offset, term = distances[k] - np.float32(cell), gains[k]
                    for power in range(POWERS):
                        grid[cell, power] += term
                        term *= offset


@numba.njit(cache=True, fastmath=True)
def filter_grid(columns: Real, bank: Real, response: Real) -> None:
    """Add (columns, samples), each convolved with its filter, to (samples + taps,)."""
    for start in range(0, columns.shape[1], 1024):  # a stretch that stays in the first cache
        a, b, c, d = columns[0, start:], columns[1, start:], columns[2, start:], columns[3, start:]
        e, f, g, h = columns[4, start:], columns[5, start:], columns[6, start:], columns[7, start:]
        for tap in range(bank.shape[1]):
            out = response[start + tap :]
            p, q, r, s = bank[0, tap], bank[1, tap], bank[2, tap], bank[3, tap]
            t, u, v, w = bank[4, tap], bank[5, tap], bank[6, tap], bank[7, tap]
            for n in range(min(1024, len(a))):
                early = p * a[n] + q * b[n] + r * c[n] + s * d[n]
                out[n] += early + t * e[n] + u * f[n] + v * g[n] + w * h[n]


@numba.njit(cache=True, fastmath=True)
def high_pass(response: Real, rate: int) -> None:
    """Allen and Berkley's filter, in place. Images are all positive, and pile up as DC."""
    angle = 2 * np.pi * HIGH_PASS_HZ / rate
    radius = np.exp(-angle)
    twice_cosine = 2 * radius * np.cos(angle)
    last = before = 0.0
    for n in range(len(response)):
        now = twice_cosine * last + (response[n] - radius * radius * before)
        response[n] = now - (1 + radius) * last + radius * before
        last, before = now, last
