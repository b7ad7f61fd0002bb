"""Compare front ends on a trial list, and write report.html."""

from pathlib import Path

import farfield
from farfield.corpora import read_trials
from farfield.reports import evaluation_report

HERE = Path(__file__).parent
trials = read_trials(HERE / "trials.txt")
systems = {
    front_end: farfield.score(trials, enroll=HERE / "people", test=HERE, front_end=front_end)
    for front_end in ("channel:0", "delay-and-sum", "auto")
}
for front_end, scores in systems.items():
    print(f"{front_end}: Cllr {farfield.evaluate(scores, trials.targets).cllr:.2f}")
evaluation_report(trials, systems).save("report.html")
