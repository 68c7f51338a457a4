"""Results on ART, CLEVR-ART and SVRT, laid out as Tables S11-S17 of Webb, Mondal & Cohen (2023).

cogrel evaluate --suite art-m95 --model ocrabs --set model.weights=slots.safetensors --out results
python analyses/slot_tables.py results
"""

import argparse
from pathlib import Path

import common
import pandas as pd

import cogrel

# The published accuracies that come with cogrel, as docs/analysis/comparison.md describes them.
PUBLISHED = Path(__file__).parents[1] / "cogrel/analysis/comparative/data/published-results.csv"
SVRT_GROUPS = {
    "svrt/same-different": [f"svrt/{k}" for k in (1, 5, 6, 7, 13, 16, 17, 19, 20, 21, 22)],
    "svrt/spatial-relations": [f"svrt/{k}" for k in (2, 3, 4, 8, 9, 10, 11, 12, 14, 15, 18, 23)],
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("results", help="a folder that `cogrel evaluate` wrote")
parser.add_argument("--all", action="store_true", help="also show the columns that you have no result for")

KEY = (
    "% correct ± standard error: across runs, or for SVRT across the problems of the group.\n"
    "Published values were transcribed by a language model. q: the source quotes it from another paper."
)


def published_tables() -> pd.DataFrame:
    """Read Tables S11-S17, and add cogrel's names for their suites, tasks and models."""
    papers = pd.read_csv(PUBLISHED).fillna({"note": ""})
    papers = papers[papers["table"].str.fullmatch("Table S1[1-7]")]
    task = papers["task"].str.lower().str.removesuffix("_group").str.replace("_", "-")
    # The condition m=95 is the suite art-m95, and n_train=500 is svrt-500.
    ending = papers["condition"].replace({"^m=": "-m", "^n_train=": "-", "held_out_features": ""}, regex=True)
    return papers.assign(
        own_suite=papers["suite"] + ending,
        own_task=papers["suite"] + "/" + task,
        architecture=papers["model"].str.lower().replace("resnet-50", "resnet50"),
    )


def cell(mean: float, error: float, mark: str) -> str:
    text = f"{mean:.1f} ± {error:.1f}" if pd.notna(error) else f"{mean:.1f}"
    return f"{text} {mark}".rstrip()


def lay_out(papers: pd.DataFrame, ours: pd.DataFrame, everything: bool) -> pd.DataFrame:
    """Return a row for each model, and for each condition a column of ours and one of the published."""
    columns = {}
    for (suite, task), printed in papers.groupby(["own_suite", "own_task"], sort=False):
        own = ours[(ours["suite"] == suite) & (ours["task"] == task)]
        if own.empty and not everything:
            continue
        heading = task if suite == "clevr-art" else suite
        columns[heading, "here"] = {
            row.model: cell(100 * row.ours, 100 * row.se, "" if row.scale == "paper" else "*")
            for row in own.itertuples()
        }
        columns[heading, "published"] = {
            row.architecture: cell(row.value, row.sem, "q" if "second-hand" in row.note else "")
            for row in printed.itertuples()
        }
    table = pd.DataFrame(columns, dtype="string")
    return table.reindex(list(dict.fromkeys([*papers["architecture"], *table.index]))).fillna("-")


def incomplete_groups(results: str) -> list[str]:
    done = cogrel.load_results(results)["accuracy"].to_series().dropna().reset_index()
    return [
        f"{model} on {suite} has no mean for {group}: it lacks {', '.join(missing)}."
        for (model, suite), runs in done.groupby(["model", "suite"])
        for group, problems in SVRT_GROUPS.items()
        if 0 < len(missing := [task for task in problems if task not in set(runs["task"])]) < len(problems)
    ]


def main(arguments: argparse.Namespace) -> None:
    empty = pd.DataFrame(columns=["suite", "task", "scale"])
    ours = cogrel.compare(arguments.results).tables.get("replication", empty)
    shown = False
    for name, rows in published_tables().groupby("table"):
        if (table := lay_out(rows, ours, arguments.all)).columns.size:
            print(f"{name}: {', '.join(rows['own_task'].unique())}\n{table.to_string()}\n")
            shown = True
    print(KEY if shown else "None of these results has a place in Tables S11-S17.")
    if shown and (ours["scale"] != "paper").any():
        print("*: Not the published protocol.")
    if "clevr-art/rmts" in set(ours["task"]):
        print("clevr-art/rmts is balanced. In the published set, always answering 'different' scores 73%.")
    for note in incomplete_groups(arguments.results):
        print(note)


if __name__ == "__main__":
    common.run(parser, main)
