"""Does training on ten families help with four others? After Puebla & Bowers (2024), Simulation 5.

    python analyses/rich_regime.py --scale paper --out rich

At the paper scale the rich regime also has ten times the trials; at the quick scale the totals are equal.
"""

import argparse

import common

import cogrel

MODELS = ["resnet50", "gamr", "clip-vit"]
REGIMES = {"premack-rich": "ten families", "premack": "one family"}

parser = common.make_parser(__doc__, MODELS, seeds=10)


def main(arguments: argparse.Namespace) -> None:
    results = common.evaluate(arguments, list(REGIMES))
    table = results[["n_correct", "n_trials", "trained", "scale", "settings"]].to_dataframe().reset_index()
    table = table[table["suite"].isin(REGIMES) & table["n_trials"].notna()]
    # Only the families that neither regime trained on can compare the two.
    table = table[table.groupby("condition")["trained"].transform("max") == 0]
    print(f"Held out in both regimes: {', '.join(table['condition'].unique())}.")
    for model, own in table.groupby("model"):
        found = cogrel.stats(own.assign(model=own["suite"].map(REGIMES)).drop(columns="suite"))
        print(f"\n{model}\n\n{found.render(table='accuracy')}")
        if "pairs" in found.tables:
            print(found.render(table="pairs"))
        print(*(f"Note: {note}" for note in found.notes), sep="\n")


if __name__ == "__main__":
    common.run(parser, main)
