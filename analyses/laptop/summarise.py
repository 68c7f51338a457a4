"""Set the study puebla-bowers/laptop beside the published results, in tables and one figure.

    cogrel evaluate puebla-bowers/laptop --workers 2 --out laptop
    python analyses/laptop/summarise.py laptop --out summary

A source is a results folder, or a counts.csv that this script wrote. Later sources replace the same runs.

To remake the manual's tables and figure, give analyses/laptop/counts.csv as the source.

Every family has 500 test trials. The interval of the held-out mean is that of `cogrel stats`, which treats
runs and families as samples. The interval of a correlation treats the cells as independent, which they are
not quite. The paper prints the mean of the 13 families, and of single families says only which passed 90%.
Images and minutes count a run's epochs, shaping included. Drawing the stimuli, testing, and encoding them for
ocrabs-small add one to three minutes.

In the stored counts:
- All runs used one thread of an AMD EPYC (Zen 4) whose other core was busy. Most were started singly and
  timed in processor time. The command above accepts them as its own runs.
- A seed fixes a run on one kind of processor only. 24 of the runs were also made on other processors, and
  those are not counted. All learned on both. The trained score differed by at most 1 point in 22 of them,
  and by 4 at most. The held-out mean differed by under 3 points in 23, but by 8 for sa-rn-small on SD.
- The recipes were chosen with seeds that are among the runs. Four were revised because test scores on
  Original were low: rvit-small's for MTS, ocra-small's for SD, gamr-small's for SOSD and RMTS, and
  ocrabs-small's for RMTS. The new settings were judged on validation trials.
- On stimuli that played no part in those choices (stimulus_seed: 60493), one run of MTS reached 99.0% for
  resnet-small, 97.6 for gamr-small, 95.8 for rvit-small, 97.8 for sa-rn-small, 97.0 for ocra-small and 99.4
  for ocrabs-small.
- On SD, rvit-small does better than the published RViT, but it was shaped on MTS first.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from scipy.stats import spearmanr, ttest_ind

import cogrel

# The published accuracies that come with cogrel, as docs/analysis/comparison.md describes them.
PUBLISHED = Path(__file__).parents[2] / "cogrel/analysis/comparative/data/published-results.csv"
SMALL_FORMS = {
    "ResNet-50": "resnet-small",
    "GAMR": "gamr-small",
    "RViT": "rvit-small",
    "SA-RN": "sa-rn-small",
    "OCRA": "ocra-small",
    "OCRAbs": "ocrabs-small",
}
TASKS = {"mts": "#0072b2", "sd": "#d55e00", "sosd": "#009e73", "rmts": "#7b3294"}
MARKERS = dict(zip(SMALL_FORMS.values(), "os^vDP", strict=True))
CELL = ["task", "model"]
RUN = ["suite", *CELL, "seed"]
ORDER = [(task, model) for task in TASKS for model in SMALL_FORMS.values()]
HIGH = 90
"""The paper calls an accuracy above this high."""


def read_counts(source: Path) -> pd.DataFrame:
    """Return a row for each run and family."""
    if source.suffix == ".csv":
        return pd.read_csv(source)
    table = pd.read_csv(source / "results.csv").rename(columns={"subject": "model"})
    table = table[
        table["model"].isin(SMALL_FORMS.values()) & table["suite"].isin(["premack", "premack-rich"])
    ]
    if table.empty or table["settings"].notna().any() or table["scale"].ne("quick").any():
        raise cogrel.CogrelError(f"{source}: needs runs of the small forms, with no setting changed.")
    curves = {run: pd.read_csv(source / "runs" / run / "curve.csv") for run in table["run"].unique()}
    return table[[*RUN, "condition", "trained", "learned", "chance", "n_trials", "n_correct"]].assign(
        images=[curves[run]["trials_seen"].max() for run in table["run"]],
        minutes=[round(curves[run]["seconds"].sum() / 60, 1) for run in table["run"]],
    )


def published(metric: str) -> pd.DataFrame:
    """Return the paper's figures of one kind, with a row for each task and small form."""
    table = pd.read_csv(PUBLISHED).query("suite == 'premack' and metric == @metric")
    table = table.assign(task=table["task"].str.lower(), model=table["model"].map(SMALL_FORMS))
    return table.dropna(subset="model").pivot(index=CELL, columns="condition", values="value")


def in_order(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[[cell for cell in ORDER if cell in table.index]]


def by_family(counts: pd.DataFrame) -> pd.DataFrame:
    """Return the mean percentage of each cell in each family, over the runs that learned."""
    learned = counts[counts["learned"]]
    return in_order(learned.pivot_table("percent", CELL, "condition", sort=False))


def cell_table(counts: pd.DataFrame, paper: pd.Series) -> pd.DataFrame:
    rows = {}
    for cell, own in counts.groupby(CELL):
        runs = own[own["trained"]].groupby("seed")[["percent", "learned", "images", "minutes"]].mean()
        trained = runs["percent"]
        spread = f" ({trained.min():.1f} to {trained.max():.1f})" if len(runs) > 1 else ""
        held_out = "did not learn"
        if own["learned"].any():
            found = cogrel.stats(own[own["learned"]].drop(columns="percent")).tables["accuracy"].iloc[0]
            interval = f" [{100 * found.low:.0f}, {100 * found.high:.0f}]" if found.runs > 1 else ""
            held_out = f"{100 * found.accuracy:.1f}{interval}"
        rows[cell] = {
            "runs that learned": f"{runs['learned'].sum():.0f} of {len(runs)}",
            "images": f"{runs['images'].mean():,.0f}",
            "minutes": f"{runs['minutes'].mean():.1f}",
            "trained on": f"{trained.mean():.1f}{spread}",
            "held out": held_out,
            "published": f"{paper[cell]:.1f}" if cell in paper else "",
        }
    return in_order(pd.DataFrame.from_dict(rows, orient="index").rename_axis(CELL))


def gain(runs: pd.DataFrame) -> str:
    """Give rich minus plain training, with Welch's 95% interval, from a cell's percentage in each run."""
    rich, plain = (runs.loc[runs["suite"] == suite, "percent"] for suite in ("premack-rich", "premack"))
    if rich.empty or plain.empty:
        return ""
    difference = f"{rich.mean() - plain.mean():+z.1f}"
    if min(len(rich), len(plain)) < 2:
        return difference
    low, high = ttest_ind(rich, plain, equal_var=False).confidence_interval()
    return f"{difference} [{low:.1f}, {high:.1f}]"


def rich_table(counts: pd.DataFrame) -> pd.DataFrame:
    """Compare the regimes on the families that neither trains on, in the runs that learned."""
    rich = counts[counts["suite"] == "premack-rich"]
    table = cell_table(rich, pd.Series()).drop(columns="published")
    held_out = counts["condition"].isin(rich.loc[~rich["trained"], "condition"])
    runs = counts[held_out & counts["learned"]].groupby(RUN, as_index=False)["percent"].mean()
    gains = {cell: gain(own) for cell, own in runs.groupby(CELL)}
    return table.assign(gain=[gains.get(cell, "") for cell in table.index])


def rank_correlation(ours: pd.Series, theirs: pd.Series) -> str:
    """Give Spearman's rho, with the 95% interval of Bonett & Wright (2000)."""
    if len(ours) < 5:
        return f"too few cells ({len(ours)})"
    rho = spearmanr(ours, theirs).statistic
    margin = 1.96 * np.sqrt((1 + rho**2 / 2) / (len(ours) - 3))
    low, high = np.tanh(np.arctanh(np.clip(rho, -0.999, 0.999)) + np.array([-margin, margin]))
    return f"{rho:.2f} [{min(low, rho):.2f}, {max(high, rho):.2f}] over {len(ours)} cells"


def agreement(families: pd.DataFrame, means: pd.DataFrame) -> list[str]:
    lines = [f"Rank correlation, all tasks: {rank_correlation(means['ours'], means['published'])}"]
    for task, own in means.groupby("task", sort=False):
        lines.append(f"Within {task}: {rank_correlation(own['ours'], own['published'])}")
    counted = published("n_ood_datasets_above_90pct")["ood"]
    for cell, row in families.drop(columns="original").iterrows():
        if cell in counted:
            high = ", ".join(row.index[row > HIGH]) or "none"
            lines.append(f"Above {HIGH}%, {cell[1]} on {cell[0]}: {high} (published: {counted[cell]:.0f})")
    return lines


def draw_families(axes: Axes, families: pd.DataFrame, means: pd.DataFrame, cells: pd.DataFrame) -> None:
    """A row for each cell that was run, and a column for each family."""
    summary = means.rename(columns={"ours": "mean of the 13", "published": "published mean"})
    table = pd.concat([families, summary], axis=1).reindex(cells.index)
    axes.imshow(table, cmap="Blues", vmin=45, vmax=110, aspect="auto")
    for (y, x), value in np.ndenumerate(table.to_numpy()):
        if not np.isnan(value):
            axes.text(
                x, y, f"{value:.0f}", ha="center", va="center", color="w" if value > 85 else "k", size=8
            )
    high = published("test_accuracy_pct_lower_bound").reindex(index=table.index, columns=table.columns)
    for y, x in np.argwhere(high.notna()):
        axes.add_patch(
            Rectangle((x - 0.44, y - 0.42), 0.88, 0.84, fill=False, color="#e69f00", linewidth=1.8, zorder=3)
        )
    for y in np.flatnonzero(table["original"].isna()):
        mean = cells["trained on"].iloc[y].split()[0]
        axes.text(-0.3, y, f"did not learn: {mean}% on Original", va="center", size=8)
    tasks = table.index.get_level_values("task")
    axes.hlines(np.flatnonzero(tasks[1:] != tasks[:-1]) + 0.5, -0.5, table.shape[1] - 0.5, "w", linewidth=4)
    axes.vlines([0.5, families.shape[1] - 0.5], -0.5, len(table) - 0.5, "w", linewidth=4)
    counts = cells["runs that learned"].str.split().str[0]
    axes.set_yticks(range(len(table)), [f"{t.upper()}: {m} ({n})" for (t, m), n in counts.items()], size=8)
    axes.set_xticks(range(table.shape[1]), table.columns, rotation=40, ha="right", rotation_mode="anchor")
    axes.tick_params(length=0, labelsize=8)
    axes.spines[:].set_visible(False)
    axes.set_title("% correct, after training on Original (runs that learned)", size=10)


def draw_means(axes: Axes, means: pd.DataFrame) -> None:
    axes.axline((50, 50), slope=1, color="0.6", linewidth=1, zorder=1)
    for (task, model), row in means.iterrows():
        axes.plot(row["published"], row["ours"], MARKERS[model], color=TASKS[task])
    for task, colour in TASKS.items():
        axes.plot([], [], color=colour, linewidth=5, label=task.upper())
    for model, marker in MARKERS.items():
        axes.plot([], [], marker, color="0.3", label=model)
    axes.legend(frameon=False, ncols=2, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.18))
    axes.set(xlim=(48, 100), ylim=(48, 100), aspect=1, xlabel="Published model (%)", ylabel="Small form (%)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(f"Mean of the 13\nrho: {rank_correlation(means['ours'], means['published'])}", size=10)


def draw(families: pd.DataFrame, means: pd.DataFrame, cells: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, max(5.2, 1.9 + 0.25 * len(cells))), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(5, 2))
    draw_families(left, families, means, cells)
    draw_means(right, means)
    figure.supxlabel(
        f"Small forms are not the published models. Chance is 50%. Boxed: the only families in which the "
        f"published ResNet-50 passed {HIGH}%.",
        size=8,
    )
    return figure


def markdown(table: pd.DataFrame) -> str:
    rows = [[*CELL, *table.columns], ["---"] * len(CELL) + ["--:"] * table.shape[1]]
    rows += [[task.upper(), f"`{model}`", *row] for (task, model), row in table.iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main(sources: list[Path], out: Path) -> None:
    counts = pd.concat(map(read_counts, sources)).drop_duplicates([*RUN, "condition"], keep="last")
    # The order of a sum can decide how it rounds, so it must not depend on the order of the sources.
    counts = counts.sort_values(RUN, kind="stable")
    out.mkdir(parents=True, exist_ok=True)
    counts.to_csv(out / "counts.csv", index=False)
    counts = counts.assign(percent=100 * counts["n_correct"] / counts["n_trials"]).reset_index(drop=True)
    plain, paper = counts[counts["suite"] == "premack"], published("test_accuracy_pct")["ood_mean"]
    if not plain["learned"].any():
        raise cogrel.CogrelError("No run of the suite premack has learned yet. Finish more of the study.")
    families, cells = by_family(plain), cell_table(plain, paper)
    means = pd.DataFrame({"ours": families.drop(columns="original").mean(axis=1)})
    means["published"] = paper
    draw(families, means, cells).savefig(out / "laptop.png", dpi=130)
    rich = [markdown(rich_table(counts))] if len(plain) < len(counts) else []
    print(markdown(cells), *rich, "\n".join(agreement(families, means)), sep="\n\n")
    print(f"\nCounts: {out / 'counts.csv'}\nFigure: {out / 'laptop.png'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sources", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True, help="where to write counts.csv and laptop.png")
    try:
        main(**vars(parser.parse_args()))
    except (cogrel.CogrelError, FileNotFoundError) as error:
        parser.exit(2, f"Error: {error}\n")
