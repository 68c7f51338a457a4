"""Keep the study's counts, and correlate each layer's profile with the baboons', children's and adults'.

    cogrel evaluate analyses/profiles/study.yaml --out intruder
    python analyses/profiles/summarise.py intruder --counts counts.csv --figure layers.png

The study takes about 30 minutes on one core of a first-generation AMD EPYC. A dry run says hours, because it
does not know that only 1,980 distinct images recur. Its counts are kept, and give the same table and figure:

    python analyses/profiles/summarise.py analyses/profiles/counts.csv --figure layers.png

The table's intervals are uncorrected. A dagger marks a profile that may be only noise, and a star a
Holm-corrected p under .05. DINOv2's last layers lean to the adults, but so do plain pixels, and neither lean
survives correction. DINOv2's layer 0 is the same vector for every image, so it only guesses. ResNet-50's
correlation with the children mostly says that both find squares and rectangles easy.
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from statsmodels.stats.multitest import multipletests

import cogrel

GROUPS = {"published baboons": "#0072B2", "published 6-year-olds": "#D55E00", "published adults": "#009E73"}


def read_counts(source: Path) -> pd.DataFrame:
    if source.suffix == ".csv":
        return pd.read_csv(source)
    table = pd.read_csv(source / "results.csv")
    table["model"] = table["subject"].str.partition(" [")[0]
    table["layer"] = pd.to_numeric(table["model.layer"], errors="coerce").fillna(0).astype(int)
    table["control"] = table["model"] == "pixels"
    table = table.sort_values(["control", "model", "layer"], ascending=[False, False, True], kind="stable")
    return table[["model", "layer", "task", "condition", "n_trials", "n_correct"]]


def compare(counts: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables `resemblance` and `nearer`, as `cogrel compare` gives them for the study's folder."""
    found: dict[str, list[pd.DataFrame]] = {"resemblance": [], "nearer": []}
    for (model, layer), own in counts.groupby(["model", "layer"], sort=False):
        tables = cogrel.compare(data=own.assign(subject=model)).tables
        for name, parts in found.items():
            parts.append(tables[name].assign(model=model, layer=layer))
    resemblance, nearer = (pd.concat(parts, ignore_index=True) for parts in found.values())
    for table in (resemblance, nearer):
        # Each call above corrected for one layer only.
        table["p_holm"] = multipletests(table["p"].dropna(), method="holm")[1]
    return resemblance, nearer


def table_of(resemblance: pd.DataFrame) -> str:
    lines = ["| model | layer | % correct | r: baboons | 6-year-olds | adults |", "|---|--:|--:|---|---|---|"]
    for (model, layer), own in resemblance.groupby(["model", "layer"], sort=False):
        rows = own.set_index("group").loc[list(GROUPS)]
        cells = [
            f"{row.r:z.2f} [{row.low:z.2f}, {row.high:z.2f}]"
            + (" †" if "subject may be noise" in row.caution else "")
            + (" *" if row.p_holm < 0.05 else "")
            for row in rows.itertuples()
        ]
        name = "" if layer else f"`{model}`"
        place = "" if model == "pixels" else layer
        lines.append(f"| {name} | {place} | {100 * rows['ours'].iloc[0]:.1f} | {' | '.join(cells)} |")
    return "\n".join(lines)


def draw(resemblance: pd.DataFrame, path: Path) -> None:
    models = dict(iter(resemblance.groupby("model", sort=False)))
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    widths = [own["layer"].nunique() + 1 for own in models.values()]
    grid = figure.subplots(len(GROUPS), len(models), sharex="col", sharey=True, width_ratios=widths)
    for panels, (group, colour) in zip(grid, GROUPS.items(), strict=True):
        for axes, (model, own) in zip(panels, models.items(), strict=True):
            rows = own[own["group"] == group]
            faces = ["white" if "subject may be noise" in text else colour for text in rows["caution"]]
            axes.axhspan(rows["ceiling"].iloc[0], 1.05, color="0.85", linewidth=0)
            axes.axhline(0, color="0.35", linewidth=0.8)
            axes.vlines(rows["layer"], rows["low"], rows["high"], color=colour, linewidth=1)
            axes.scatter(rows["layer"], rows["r"], s=22, c=faces, edgecolors=colour, zorder=3)
            axes.set(ylim=(-1.05, 1.05), yticks=[-1, 0, 1], xticks=[] if model == "pixels" else rows["layer"])
            axes.spines[["top", "right"]].set_visible(False)
        panels[0].set_ylabel(
            f"r with {group.removeprefix('published ')}\n({rows['conditions'].iloc[0]} shapes)"
        )
    for top, bottom, model in zip(grid[0], grid[-1], models, strict=True):
        top.set_title(model, fontsize=9)
        bottom.set_xlabel("" if model == "pixels" else "layer")
    key = (
        "Bars are uncorrected 95% intervals. Grey lies beyond the group's ceiling. A hollow mark's profile "
        "may be only noise.\n"
        "Data: Sablé-Meyer et al., doi:10.1073/pnas.2023123118 and doi:10.7554/eLife.106464."
    )
    figure.supxlabel(key, fontsize=8)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", type=Path, help="the study's results folder, or its counts.csv")
    parser.add_argument("--counts", type=Path, help="where to write the counts")
    parser.add_argument("--figure", type=Path, help="where to save the figure")
    arguments = parser.parse_args()
    counts = read_counts(arguments.source)
    if arguments.counts:
        counts.to_csv(arguments.counts, index=False)
    resemblance, nearer = compare(counts)
    print(table_of(resemblance))
    for name, table in (("correlations differ from 0", resemblance), ("tests find a nearer group", nearer)):
        before, after = (table[["p", "p_holm"]] < 0.05).sum()
        print(f"\n{after} of {len(table)} {name} after Holm's correction, and {before} before it.")
    if arguments.figure:
        draw(resemblance, arguments.figure)
