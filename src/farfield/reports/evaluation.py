"""The report on some score files."""

from collections.abc import Mapping

import numpy as np

from farfield.corpora import Trials
from farfield.errors import FarfieldError
from farfield.metrics import evaluate
from farfield.reports.page import Report
from farfield.reports.scores import draw_calibration, draw_det, draw_histograms
from farfield.types import Flags, Real

MOST_CONDITIONS = 100
_WORST = 10
_COLUMNS = ["EER % (95 % interval)", "minDCF08", "minDCF10", "Cllr", "Targets", "Nontargets"]


def evaluation_report(
    trials: Trials, systems: Mapping[str, Real], conditions: Mapping[str, str] | None = None
) -> Report:
    """`conditions` gives each test's. By default it is the folder that starts the test's name."""
    if (targets := trials.targets) is None:
        raise FarfieldError("a report needs trials that are labelled target or nontarget")
    report, speakers = Report("Speaker recognition scores"), trials.speakers()

    def measures(scores: Real, chosen: Flags | slice = slice(None)) -> list[object]:
        kinds = targets[chosen]
        if kinds.all() or not kinds.any():
            return [*"----", int(kinds.sum()), int((~kinds).sum())]
        found = evaluate(scores[chosen], kinds, speakers[chosen])
        interval = (
            " ({:.1f} to {:.1f})".format(*100 * np.array(found.eer_interval))
            if found.eer_interval
            else ""
        )
        costs = (f"{cost:.3f}" for cost in (found.min_dcf08, found.min_dcf10, found.cllr))
        return [f"{100 * found.eer:.2f}{interval}", *costs, found.targets, found.nontargets]

    report.heading("Error rates")
    rows = ([name, *measures(scores)] for name, scores in systems.items())
    report.table(
        "Intervals come from resampling the enrolled speakers.", ["Scores", *_COLUMNS], rows
    )
    report.figure(
        "Lower and further left is better. A mark on an edge lies beyond it.",
        draw_det(systems, targets),
    )

    known = conditions or {name: name.partition("/")[0] for name in trials.tests if "/" in name}
    labels, places = np.unique(
        [known.get(name, "(none)") for name in trials.tests], return_inverse=True
    )
    if conditions and len(labels) > MOST_CONDITIONS:
        raise FarfieldError(
            f"{len(labels)} conditions are more than the limit of {MOST_CONDITIONS}"
        )
    if known and 1 < len(labels) <= MOST_CONDITIONS:
        report.heading("By condition")
        of_trial = places[trials.columns]
        rows = (
            [label, name, *measures(scores, of_trial == index)]
            for index, label in enumerate(labels)
            for name, scores in systems.items()
        )
        report.table("By the condition of the test.", ["Condition", "Scores", *_COLUMNS], rows)

    report.heading("Scores")
    for name, scores in systems.items():
        groups = {"Nontargets": scores[~targets], "Targets": scores[targets]}
        report.figure(f"The scores of {name}.", draw_histograms(name, "Score", groups))
    report.figure(
        "Calibrated log-likelihood ratios lie on the dotted line.",
        draw_calibration(systems, targets),
    )

    report.heading("Worst trials")
    for name, scores in systems.items():
        worst = []
        for kind, chosen, sign in [("target", targets, 1), ("nontarget", ~targets, -1)]:
            among = np.flatnonzero(chosen)
            worst += [
                [
                    trials.enrolments[trials.rows[at]],
                    trials.tests[trials.columns[at]],
                    kind,
                    f"{scores[at]:.2f}",
                ]
                for at in among[np.argsort(sign * scores[among], kind="stable")[:_WORST]]
            ]
        caption = f"The lowest targets and the highest nontargets of {name}."
        report.table(caption, ["Enrolment", "Test", "Truth", "Score"], worst)
    return report
