"""Pictures of scores. `systems` maps each name to its (trials,) scores."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from farfield.metrics import DCF08, DCF10, det_curve, equal_error_rate
from farfield.reports.figures import Figure, new_figure, plain
from farfield.types import Flags, Real

_TICKS = np.array([0.01, 0.1, 1, 2, 5, 10, 20, 40, 60, 80, 95])
_LEAST_IN_A_BIN = 5


def draw_det(systems: Mapping[str, Real], targets: Flags, title: str = "DET curves") -> Figure:
    figure = new_figure(title, 6, 6 + 0.2 * len(systems))
    axes = figure.add_subplot(xlabel="False alarms (%)", ylabel="Misses (%)", aspect="equal")
    low, high = _TICKS[[0, -1]] / 100

    def probit(rates: Real | float) -> Real:
        return ndtri(np.clip(rates, low, high))

    lines = []
    for index, scores in enumerate(systems.values()):
        misses, alarms = det_curve(scores, targets)
        lines += axes.plot(
            ndtri(alarms.clip(1e-9, 1 - 1e-9)),
            ndtri(misses.clip(1e-9, 1 - 1e-9)),
            color=f"C{index}",
        )
        axes.plot(
            *[probit(equal_error_rate(misses, alarms))] * 2, "o", color=f"C{index}", clip_on=False
        )
        for marker, (miss, alarm, prior) in zip("s^", (DCF08, DCF10)):
            best = np.argmin(miss * prior * misses + alarm * (1 - prior) * alarms)
            axes.plot(
                probit(alarms[best]), probit(misses[best]), marker, color=f"C{index}", clip_on=False
            )
    marks = [axes.plot([], [], marker, color="grey")[0] for marker in "os^"]
    axes.legend(marks, ["EER", "minDCF08", "minDCF10"], loc="upper right")
    figure.legend(lines, map(plain, systems), loc="outside lower center")
    ticks, labels = ndtri(_TICKS / 100), [f"{tick:g}" for tick in _TICKS]
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]], xticks=ticks, yticks=ticks)
    axes.set(xticklabels=labels, yticklabels=labels)
    axes.grid(alpha=0.3)
    return figure


def draw_histograms(title: str, label: str, groups: Mapping[str, Real]) -> Figure:
    figure = new_figure(title, 6.5, 3.4)
    axes = figure.add_subplot(xlabel=label, ylabel="Density")
    ends = np.array([np.quantile(each, [0.001, 0.999]) for each in groups.values()])
    edges = np.histogram_bin_edges(ends, 50)
    for name, values in groups.items():
        density = np.histogram(values, edges)[0] / (len(values) * np.diff(edges))
        axes.stairs(density, edges, fill=True, alpha=0.55, label=plain(name))
    axes.legend()
    return figure


def draw_calibration(systems: Mapping[str, Real], targets: Flags) -> Figure:
    """The log-likelihood ratio that trials with a score really have, against that score."""
    figure = new_figure("Calibration", 6, 4.6 + 0.2 * len(systems))
    axes, lines = figure.add_subplot(xlabel="Score", ylabel="Observed log-likelihood ratio"), []
    for scores in systems.values():
        wanted, unwanted = scores[targets], scores[~targets]
        edges = np.histogram_bin_edges(
            [np.quantile(wanted, 0.01), np.quantile(unwanted, 0.9999)], 12
        )
        counts = np.array([np.histogram(each, edges)[0] for each in (wanted, unwanted)])
        seen = counts.min(axis=0) >= _LEAST_IN_A_BIN
        ratios = np.log(counts[0, seen] / len(wanted) / (counts[1, seen] / len(unwanted)))
        lines += axes.plot((edges[1:] + edges[:-1])[seen] / 2, ratios, "o-")
    if not any(len(line.get_xdata()) for line in lines):
        axes.set(xlim=(-5, 5), ylim=(-5, 5), title="Too few trials where both kinds score alike")
    axes.axline((0, 0), slope=1, color="grey", linestyle=":")
    figure.legend(lines, map(plain, systems), loc="outside lower center")
    return figure


def draw_bars(title: str, label: str, groups: Sequence[str], series: Mapping[str, Real]) -> Figure:
    """Grouped bars. Each series is (groups, 3): a value and the ends of its interval."""
    figure = new_figure(title, 9, 4.2)
    axes, width = figure.add_subplot(ylabel=label), 0.8 / len(series)
    for index, (name, rows) in enumerate(series.items()):
        values, lows, highs = np.transpose(rows)
        places = np.arange(len(groups)) + (index - (len(series) - 1) / 2) * width
        whiskers = np.maximum([values - lows, highs - values], 0)
        axes.bar(places, values, width, yerr=whiskers, label=plain(name), error_kw={"alpha": 0.5})
    axes.set_xticks(range(len(groups)), map(plain, groups))
    figure.legend(loc="outside lower center", ncols=3)
    return figure
