"""Train the bundled model: bundled_model.py SPEECH_FOLDER OUT_FOLDER [--cache FOLDER]

It is the default preset, plus examples that random arrays heard through the `auto` front end.
"""

import argparse
from dataclasses import replace

import farfield

DEFAULT = farfield.TrainingSettings()
SETTINGS = replace(
    DEFAULT,
    ivector_dims=300,
    shrinkage=0.5,
    plda_sees=(*DEFAULT.plda_sees, "rooms:auto*0.1", "noise:auto*0.12", "rival:auto*0.08"),
    calibration_sees=(*DEFAULT.calibration_sees, "noise:auto*0.4", "rival:auto*0.4"),
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech")
    parser.add_argument("out")
    parser.add_argument("--cache", help="keep checkpoints here")
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    workers = farfield.Workers(args.jobs)
    model = farfield.train(args.speech, args.out, SETTINGS, cache=args.cache, workers=workers)
    print(model.notes["held_out_eer"])
