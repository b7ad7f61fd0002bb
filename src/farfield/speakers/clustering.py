"""Grouping the short windows of a recording by person, from their voices and their seats.

Every cue is a unit vector a window. Short windows are noisy, so even one person's have a small
product. Products are therefore taken against those *within* a group, which estimates the cosine
that noiseless vectors would have, whatever the model, the array and the room.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from farfield.types import Flags, Index, Real

_BATCH = 600
_ALIKE = 0.85  # of the usual product of one person's windows
_SEAT_SHARE = 0.55
_SAME_SEAT = (0.75, 0.92)
_SAME_VOICE = (0.75, 0.62)  # the cosine that makes two groups one person: in two seats, and in one
_SAME_VOICE_ALONE = 0.7
_LEAST_WINDOWS = 4
_TURN_COST = 0.12


@dataclass(frozen=True, eq=False)
class Cue:
    """(windows, dims) unit vectors, and the usual product of two that are one person's."""

    vectors: Real
    usual: float

    @classmethod
    def of(cls, vectors: Real, times: Index) -> "Cue":
        """Windows two steps apart share no samples, but mostly a speaker."""
        near = np.flatnonzero(times[2:] - times[:-2] == 2)[:: len(times) // 2000 + 1]
        products = np.vecdot(vectors[near].astype(np.float32), vectors[near + 2])
        return cls(vectors, max(float(np.median(products)), 0.05) if len(near) else 0.5)

    def means(self, labels: Index) -> Real:
        groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
        return np.array([self.vectors[group].mean(axis=0, dtype=np.float32) for group in groups])

    def cosines(self, gram: Real, counts: Real, rows: int | slice = slice(None)) -> Real:
        """From the products of groups' means."""
        lengths = self._lengths(gram.diagonal(), counts)
        return gram[rows] / np.multiply.outer(lengths[rows], lengths)

    def _noise(self, counts: Real) -> Real:
        """In a group's squared mean. A window shares some of its own with each neighbour."""
        return np.minimum(1.8 / counts, 1) * (1 - self.usual)

    def _lengths(self, squares: Real, counts: Real) -> Real:
        return np.sqrt(np.maximum(squares - self._noise(counts), 0.5 * self.usual))

    def fits(self, labels: Index) -> Real:
        """(windows, groups) how near each window is to each group, leaving itself out."""
        means, counts = self.means(labels), np.bincount(labels)
        products = self.vectors @ means.T
        products[np.arange(len(labels)), labels] -= self._noise(counts)[labels]
        return products / self._lengths(np.vecdot(means, means), counts) / self.usual**0.5


def cluster(voices: Real, seats: Real | None, times: Index, count: int | None = None) -> Index:
    """Each window's person, from 0.

    Args:
        voices, seats: (windows, dims) unit vectors.
        times: (windows,) rising, in steps of half a window.
        count: The number of people, if it is known.
    """
    cues = [Cue.of(each, times) for each in (voices, seats) if each is not None]
    places = np.zeros(0, int)
    for batch in np.array_split(np.arange(len(times)), len(times) // _BATCH + 1):
        local = [Cue(cue.vectors[batch].astype(np.float32), cue.usual) for cue in cues]
        found = _reassigned(local, _linked(local, count or 1), times[batch], count or 1)
        places = np.r_[places, places.max(initial=-1) + 1 + found]
    return _people(cues, places, count)[places]


def _mixed(by_cue: list[Real]) -> Real:
    voice, *seat = by_cue
    return (1 - _SEAT_SHARE) * voice + _SEAT_SHARE * seat[0] if seat else voice


def _linked(cues: list[Cue], least: int) -> Index:
    """Tight groups by average linkage: rather several for one person than one for two."""
    likeness = _mixed([cue.vectors @ cue.vectors.T / cue.usual for cue in cues])
    if len(likeness) < 2:
        return np.zeros(1, int)
    top = likeness.max()
    tree = linkage(squareform(top - likeness, checks=False), "average")
    labels = fcluster(tree, top - _ALIKE, "distance")
    return (labels if labels.max() >= least else fcluster(tree, least, "maxclust")) - 1


def _reassigned(cues: list[Cue], labels: Index, times: Index, least: int) -> Index:
    """Dissolve groups that are too small to be a person, and let turns be some windows long."""
    for _ in range(3):
        counts = np.bincount(labels, ~_between_turns(labels, times))
        fits = _mixed([cue.fits(labels) for cue in cues])
        smallest = min(_LEAST_WINDOWS, max(len(labels) // 6, 2), np.sort(counts)[-least:][0])
        path = _best_path(fits[:, counts >= smallest], _TURN_COST * (np.diff(times) == 1))
        if len(np.unique(path)) < least:
            break
        labels = np.unique(path, return_inverse=True)[1]
    return labels


def _between_turns(labels: Index, times: Index) -> Flags:
    """Short runs with others on both sides. Where two people overlap, they seem to be a third."""
    apart = np.r_[True, np.diff(times) > 1, True]
    edges = np.flatnonzero(apart | np.r_[True, np.diff(labels) != 0, True])
    lengths = np.diff(edges)
    return ((lengths <= 2) & ~apart[edges[:-1]] & ~apart[edges[1:]]).repeat(lengths)


def _best_path(fits: Real, costs: Real) -> Index:
    """Viterbi through (windows, groups), where a change after a window has its cost."""
    totals, kept = fits[0], []
    for row, cost in zip(fits[1:], costs):
        best = totals.argmax()
        kept.append(np.where(totals >= totals[best] - cost, np.arange(len(row)), best))
        totals = np.maximum(totals, totals[best] - cost) + row
    path = [totals.argmax()]
    for sources in reversed(kept):
        path.append(sources[path[-1]])
    return np.array(path[::-1])


def _people(cues: list[Cue], labels: Index, count: int | None) -> Index:
    """Each group's person. Groups in one seat need less likeness of voice than groups in two."""
    counts = np.bincount(labels).astype(float)
    people, grams = np.arange(len(counts)), [m @ m.T for m in (cue.means(labels) for cue in cues)]

    def margins(row: int) -> Real:
        voice, *seat = (cue.cosines(gram, counts, row) for cue, gram in zip(cues, grams))
        needed = np.full(len(voice), _SAME_VOICE_ALONE)
        if seat:  # a few windows cannot show that a seat holds a second person
            shared = _SAME_VOICE[1] - 2 / np.minimum(counts, counts[row]) ** 2
            needed = _SAME_VOICE[0] + np.interp(seat[0], _SAME_SEAT, (0, 1)) * (
                shared - _SAME_VOICE[0]
            )
        others = (people == np.arange(len(people))) & (people != row) & (people[row] == row)
        return np.where(others, voice - needed, -np.inf)

    # Each group's best partner is kept, and sought again only once that partner has changed.
    partners, best, stale = people.copy(), np.zeros(len(counts)), people.copy()
    for _ in range(len(counts) - (count or 1)):
        for row in stale.tolist():
            partners[row] = (found := margins(row)).argmax()
            best[row] = found.max()
        kept, joined = best.argmax(), partners[best.argmax()]
        if count is None and best[kept] < 0:
            break
        share = counts[joined] / (counts[kept] + counts[joined])
        for gram in grams:
            gram[kept] += share * (gram[joined] - gram[kept])
            gram[:, kept] += share * (gram[:, joined] - gram[:, kept])
        counts[kept] += counts[joined]
        people[people == joined], best[joined] = kept, -np.inf
        stale = np.flatnonzero(np.isin(partners, (kept, joined)) & (best > -np.inf))
    return np.unique(people, return_inverse=True)[1]


def share_a_seat(seats: Real, times: Index, labels: Index) -> Flags:
    """(people, people) whose seats cannot be told apart."""
    cue = Cue.of(seats, times)
    means = cue.means(labels)
    return cue.cosines(means @ means.T, np.bincount(labels)) > _SAME_SEAT[1]
