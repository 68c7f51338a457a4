"""Which architecture generalises best to new families? After Puebla & Bowers (2024), Simulations 1-4.

python analyses/model_comparison.py --scale paper --slots slots.safetensors --out comparison
"""

import argparse

import common

import cogrel

MODELS = ["resnet50", "clip-vit", "rvit", "sa-rn", "ocra", "gamr", "ocrabs"]

parser = common.make_parser(__doc__, MODELS, seeds=10)


def main(arguments: argparse.Namespace) -> None:
    common.evaluate(arguments, ["premack"])
    print(cogrel.stats(arguments.out))
    comparison = cogrel.compare(arguments.out)
    if "replication" in comparison.tables:
        print("\n" + comparison.render(table="replication"))
    print(f"\nReport: {cogrel.report(arguments.out, audit='none' if arguments.smoke else 'training')}")


if __name__ == "__main__":
    common.run(parser, main)
