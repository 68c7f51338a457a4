"""Redo Appendix A of Puebla & Bowers (2024): does ESBN learn "same", or match pixels?

    python analyses/esbn_shortcut.py --out esbn-shortcut

The defaults take about 17 minutes on one CPU thread. For the paper's 10 runs at the full size of SD, add
--seeds 10 --train-size 28000 --test-size 11200 --epochs 50.
"""

import argparse
from pathlib import Path

import pandas as pd

import cogrel


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--out", type=Path, required=True, help="a new folder, or this script's earlier one")
    defaults = {"seeds": 3, "train-size": 1280, "test-size": 200, "epochs": 10, "pairs": 100}
    for flag, default in defaults.items():
        parser.add_argument(f"--{flag}", type=int, default=default, metavar="N", help=f"default: {default}")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()

    settings = {"train_size": args.train_size, "test_size": args.test_size, "epochs": args.epochs}
    # Centred objects are classified within an epoch, long before the probabilities settle.
    settings["stop_accuracy"] = None
    common = {"dir": args.out, "device": args.device}
    transfer = cogrel.probe("centred-vs-translated", seeds=args.seeds, settings=settings, **common)
    drift = cogrel.probe("weight-drift", models="esbn", **common)
    inversion = cogrel.probe("pixel-inversion", models="esbn-centred", trials=args.pairs, **common)

    tables = {
        "accuracy": transfer[["n_correct", "n_trials", "accuracy"]],
        "learning": transfer[["train_loss", "validation_accuracy"]],
        "weight-drift": drift[["cosine"]],
        "pixel-inversion": inversion["probability"].mean("trial").to_dataset(name="p_same"),
    }
    for name, data in tables.items():
        table: pd.DataFrame = data.to_dataframe().reset_index()
        columns = ["model", "seed", *(dim for dim in data.dims if dim != "run"), *data.data_vars]
        table[columns].to_csv(args.out / f"esbn-{name}.csv", index=False, float_format="%.6g")
    for data in (transfer, drift, inversion):
        print(data.attrs["summary"], end="\n\n")
    print(f"Tables: {args.out / 'esbn-*.csv'}\nFigures: {args.out / 'probes'}")


if __name__ == "__main__":
    main()
