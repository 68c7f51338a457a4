"""How many training items does a model need before "same" transfers to novel ones?

python analyses/set_size.py --out set-size
"""

import argparse
from pathlib import Path

import common

import cogrel

# A laptop can train these. A stage's trials are seen at most five times.
SIZES = {"train_size": 8000, "epochs": 5, "validation_size": 300, "test_size": 500}

parser = common.make_parser(__doc__, ["small-cnn", "object-files"], seeds=3)


def main(arguments: argparse.Namespace) -> None:
    results = common.evaluate(arguments, ["set-size"], **SIZES if arguments.scale == "quick" else {})
    rows = results[["accuracy", "training_items", "trained"]].to_dataframe().dropna().reset_index()
    rows["items"] = rows["trained"].map({1: "trained", 0: "novel"})
    table = rows.pivot_table("accuracy", rows["training_items"].astype(int), ["task", "model", "items"])
    scale = "" if arguments.scale == "paper" else " Not the published protocol."
    print(f"Mean % correct.{scale}\n{(100 * table).round(1)}\n")
    figures = Path(arguments.out, "figures")
    comparison = cogrel.compare(arguments.out, out=figures)
    print(*(f"Note: {note}" for note in comparison.notes), f"Figure: {figures / 'set-size.png'}", sep="\n")


if __name__ == "__main__":
    common.run(parser, main)
