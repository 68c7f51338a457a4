"""Do models find the sameness tasks hard in the order that species and ages do?

python analyses/difficulty_ladder.py --model resnet50 --model gamr --scale paper --out ladder
"""

import argparse
from pathlib import Path

import common

import cogrel

MODELS = ["small-cnn", "object-files"]

parser = common.make_parser(__doc__, MODELS, seeds=5)
parser.add_argument("--criterion", type=float, default=0.8, help="the accuracy that counts as passing")


def main(arguments: argparse.Namespace) -> None:
    common.evaluate(arguments, ["premack"])
    figures = Path(arguments.out, "figures")
    comparison = cogrel.compare(arguments.out, criterion=arguments.criterion, out=figures)
    statistics = cogrel.stats(arguments.out)
    if "difficulty" in statistics.tables:
        print(statistics.render(table="difficulty"))
    for table in ("models", "ladder", "sources"):
        print(comparison.render(table=table))
    print(comparison.methods, *(f"Note: {note}" for note in (*statistics.notes, *comparison.notes)), sep="\n")
    print(f"\nFigure: {figures / 'ladder.png'}")


if __name__ == "__main__":
    common.run(parser, main)
