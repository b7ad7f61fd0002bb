"""Repeat the experiments of both papers, and write OUT/report.html and OUT/claims.md.

python recipes/papers --train DATA --test DATA -o OUT [--genders FILE] [--measured FOLDER]

Stages are kept in OUT/cache, so the same command goes on after a kill.
"""

import argparse
import sys
from pathlib import Path

import jin
import places
import real_rooms
import thesis
from rich.progress import track
from study import FULL, QUICK, Study

import farfield
from farfield.reports import Report

PARTS = {"thesis": thesis, "places": places, "real-rooms": real_rooms, "jin": jin}
CLAIMS = ["Source", "Claim", "The paper", "Ours (95 % interval)", "Held?"]
PREFACE = (
    "The corpora differ from the papers', so orderings and relative gains compare, and absolute "
    "figures do not. Intervals come from resampling the test speakers. A claim is open where the "
    "interval allows both answers."
)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--train", type=Path, required=True, help="a labelled corpus")
    parser.add_argument("--test", type=Path, required=True, help="one of other speakers")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--genders", type=Path, help="a table with 'speaker' and 'gender' columns")
    parser.add_argument("--measured", type=Path, help="a folder with geometry.json and one .wav")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it runs")
    parser.add_argument("--figures", choices=["png", "svg", "pdf"], help="also save them as files")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()

    workers = farfield.Workers(args.jobs, lambda each, label, total: track(each, label, total))
    study = Study(args, QUICK if args.quick else FULL, workers)
    for name in args.only:
        PARTS[name].run(study)

    report = Report("Two papers on far-field speaker recognition, repeated")
    report.heading("Claims")
    report.text(PREFACE)
    report.table("Gains are in points of EER or of accuracy.", CLAIMS, study.claims)
    report.extend(study.report)
    report.save(args.output / "report.html")
    rows = [CLAIMS, ["---"] * len(CLAIMS), *study.claims]
    (args.output / "claims.md").write_text(
        "".join(f"| {' | '.join(row)} |\n" for row in rows), "utf-8"
    )
    if args.figures:
        report.save_figures(args.output / "figures", args.figures)
    print(args.output / "report.html")


if __name__ == "__main__":
    try:
        main()
    except farfield.FarfieldError as error:
        print(f"papers: {error}", file=sys.stderr)
        sys.exit(2)
