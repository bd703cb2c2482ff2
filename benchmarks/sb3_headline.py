"""The README's picture of PPO: `python -m benchmarks.sb3_headline --out FOLDER`.

Give it the folder of `grnm sb3-compare --part validation`, and it draws those runs.
"""

import argparse
from pathlib import Path

import numpy as np

import grnm_gym as grnm
from grnm_gym.experiments import statistics
from grnm_gym.lives.workers import Workers
from grnm_gym.reports.plots import style
from grnm_gym.studies.sb3.evolve import PARTS
from grnm_gym.studies.sb3.public_tasks import STEPS, VALIDATION
from grnm_gym.studies.sb3.study import NeuralStudy

COLOURS = {"PPO's defaults, normalised": "0.45", "the same, modulated": style.BLUE}


@style.styled
def headline(study: NeuralStudy) -> style.Picture:
    picture = style.new_picture(11, 4.6)
    for task, axes in zip(VALIDATION, picture.subplots(2, 5, sharex=True).flat, strict=True):
        for curves, colour in zip(study.curves(task), COLOURS.values(), strict=True):
            mean, low, high = np.transpose([statistics.mean(part) for part in curves.T])
            thousands = (np.arange(len(mean)) + 0.5) * STEPS["PPO"] / PARTS / 1000
            axes.plot(thousands, mean, color=colour)
            axes.fill_between(thousands, low, high, color=colour, alpha=0.2, linewidth=0)
        axes.set_title(task.rpartition("-")[0], fontsize="medium")
    picture.supxlabel("thousands of steps", fontsize="medium")
    picture.supylabel("return while training", fontsize="medium")
    picture.legend(picture.axes[0].lines, COLOURS, loc="outside upper center", ncols=2)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=8)
    options = parser.parse_args()
    with Workers() as pool:
        study = NeuralStudy(grnm.load("sb3"), pool, options.out, range(options.seeds))
        headline(study).save(options.out / "ppo.png")


if __name__ == "__main__":
    main()
