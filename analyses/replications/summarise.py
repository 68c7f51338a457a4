"""Keep the counts and learning curves of the replications, and draw them.

for study in analyses/replications/*.yaml; do cogrel evaluate $study --out replications; done
python analyses/replications/summarise.py replications
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binomtest

import cogrel

COLOURS = {"resnet50": "#0072b2", "gamr": "#d55e00", "ocra": "#009e73"}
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
    for k, ((model, task), own) in enumerate(counts.groupby(["model", "task"], sort=False)):
        curve, style = curves[curves["model"] == model], {"color": COLOURS.get(model), "markersize": 4}
        learning.plot(
            curve["trials_seen"], 100 * curve["validation_accuracy"], "o-", label=f"{model}, {task}", **style
        )
        for row in own.itertuples():
            low, high = binomtest(row.correct, row.trials).proportion_ci()
            x = families.index(row.condition) + 0.22 * (k - 1)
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


def main(folder: Path) -> None:
    grouped = cogrel.load_responses(folder).groupby(["model", "task", "run", "condition"], sort=False)
    counts = grouped["correct"].agg(trials="size", correct="sum").reset_index()
    curves = pd.concat(
        pd.read_csv(folder / "runs" / run.run / "curve.csv")[CURVE].assign(model=run.model, task=run.task)
        for run in counts.drop_duplicates("run").itertuples()
    )
    counts.drop(columns="run").to_csv(folder / "counts.csv", index=False)
    curves[["model", "task", *CURVE]].to_csv(folder / "curves.csv", index=False, float_format="%.4g")
    draw(counts, curves).savefig(folder / "replications.png", dpi=130)
    print(cogrel.compare(folder).render(table="replication"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path)
    try:
        main(parser.parse_args().results)
    except cogrel.CogrelError as error:
        parser.exit(2, f"Error: {error}\n")
