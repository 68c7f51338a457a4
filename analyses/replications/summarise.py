"""Keep the counts and learning curves of the replications, and draw them.

for study in analyses/replications/*.yaml; do cogrel evaluate $study --out replications; done
python analyses/replications/summarise.py replications

counts.csv and curves.csv beside this script hold one run of each. Give this folder to draw them again. They
ran on one thread of a 2 GHz Xeon, except that ocra on MTS ran on an AMD EPYC (Zen 4).

                                 resnet50, MTS       gamr, MTS           ocra, MTS    ocra, SD
    minutes of training          about 55            about 60            about 45     about 30
    rate and batch               2e-3 (cosine), 16   1e-4, 16            7e-4, 32     1e-3, 32
    published rate and batch     5e-5, 64            1e-5, 64            7e-4, 128    1e-3, 128
    controlled/original, %       87.5 [82.1, 91.7]   81.5 [75.4, 86.6]   not tested   not tested
    the other 13 controlled, %   68.5                69.9                not tested   not tested

Each published family has 500 trials, and each controlled one 200. A mean of the 13 published families is good
to about 1.2 points for those families, or about 8 if they are taken as a sample, as `cogrel compare` does.

resnet50 started from timm/resnet50.a1_in1k, and not from torchvision's weights. Its rate was raised from
3e-4, at which the loss did not move in 2,048 images. No setting was chosen on a test condition. As published,
it exceeds 90% on irregular (95.6) and open (94.0). Unlike the paper's, it also does on wider (90.2).

ocra did not learn. On MTS it has stopped looking. Before training, all 20 glimpses cover the image. After it,
17 are centred within 4 px of its left edge or beyond it, in the same places in 32 validation trials, and its
logits vary between trials with an SD of 0.0002. `network.model.glimpses` shows this. Whether it would
recover, or avoid this with the published batch, is unknown. Three controls suggest that the code is sound:
- The authors' own OCRA, trained from the same weights on SD, sits on the same plateau over 2,560 images.
- With the same settings and contours, it tells near pairs from far ones after 5,120 images, at 97.8%
  [96.1, 98.9]. That study is controls/ocra-near-far.yaml.
- The trials can be solved, but slowly by a network with no comparison built in. object-files and relational
  score 100%, while small-cnn, which learns MTS from 16,000 images, is still at chance on SD after 32,000.

These probes ask what the other two learned. With so few trials, their figures are rough.

    cogrel probe severe replications --task mts --trials 60
    cogrel probe pixel-inversion replications --task mts --trials 40
    cogrel probe attribution replications --task mts --trials 3

    accuracy falls below 75% at       resnet50               gamr
    a shift between copies            never, up to 0.5 px    never, up to 0.5 px
    a difference in size              never, up to 32%       25%
    a rotation                        19 degrees             9 degrees
    a foil that is warped by only     2 px                   5 px
    stray pixels                      never, up to 1,024     94
    strokes of clutter                never, up to 32        20
    a contrast of                     36%                    never, down to 3% (it standardises each image)
    background noise                  25%                    28%

With 0, 10 and 100 pixels inverted, the right answer has a probability of 0.94, 0.93 and 0.73 in resnet50, and
0.90, 0.85 and 0.71 in gamr. So neither matches pixels, as object-files does. Both keep most of their accuracy
on controlled contours, but score only 55 and 64% on filled. That suggests that they compare the form of thin
outlines, and have no relation that carries over to any object. Integrated gradients put about 60% of their
weight on the sample.
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binomtest

import cogrel

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#7b3294"]
CURVE = [
    "trials_seen",
    "learning_rate",
    "train_loss",
    "train_accuracy",
    "validation_loss",
    "validation_accuracy",
]


def draw(counts: pd.DataFrame, curves: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 3.9), layout="constrained")
    learning, testing = figure.subplots(1, 2, sharey=True, width_ratios=(2, 3))
    counts = counts[~counts["condition"].str.startswith("controlled/")]
    families = list(counts["condition"].unique())
    cells = counts.groupby(["model", "task"], sort=False)
    for k, ((model, task), own) in enumerate(cells):
        curve = curves[(curves["model"] == model) & (curves["task"] == task)]
        style = {"color": COLOURS[k % len(COLOURS)], "markersize": 4}
        learning.plot(
            curve["trials_seen"], 100 * curve["validation_accuracy"], "o-", label=f"{model}, {task}", **style
        )
        for row in own.itertuples():
            low, high = binomtest(row.correct, row.trials).proportion_ci()
            x = families.index(row.condition) + 0.18 * (k - (len(cells) - 1) / 2)
            testing.plot([x, x], [100 * low, 100 * high], linewidth=1, **style)
            testing.plot(x, 100 * row.correct / row.trials, "o", **style)
    for axes in (learning, testing):
        axes.axhline(50, color="0.35", linestyle="--", linewidth=1, zorder=1)
        axes.spines[["top", "right"]].set_visible(False)
    learning.set(title="Validation", xlabel="Training images seen", xscale="log", ylabel="Accuracy (%)")
    learning.legend(frameon=False)
    testing.set_title("Test, with 95% intervals over trials")
    testing.set_xticks(range(len(families)), families, rotation=40, ha="right", rotation_mode="anchor")
    figure.supxlabel(
        "One seed each, at a reduced budget: not the published protocol. Dashed: chance.", fontsize=8
    )
    return figure


def keep_tables(folder: Path) -> None:
    grouped = cogrel.load_responses(folder).groupby(["model", "task", "run", "condition"], sort=False)
    counts = grouped["correct"].agg(trials="size", correct="sum").reset_index()
    curves = pd.concat(
        pd.read_csv(folder / "runs" / run.run / "curve.csv")[CURVE].assign(model=run.model, task=run.task)
        for run in counts.drop_duplicates("run").itertuples()
    )
    counts.drop(columns="run").to_csv(folder / "counts.csv", index=False)
    curves[["model", "task", *CURVE]].to_csv(folder / "curves.csv", index=False, float_format="%.4g")


def main(folder: Path) -> None:
    if folder.resolve() != Path(__file__).resolve().parent:
        keep_tables(folder)
        print(cogrel.compare(folder).render(table="replication"))
    counts, curves = (pd.read_csv(folder / name) for name in ("counts.csv", "curves.csv"))
    draw(counts, curves).savefig(folder / "replications.png", dpi=130)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    try:
        main(parser.parse_args().results)
    except cogrel.CogrelError as error:
        parser.exit(2, f"Error: {error}\n")
