"""Estimate the compute of each published table from measured CPU rates: python benchmarks/compute.py.

Each run's training, validation and test images are divided by its model's rates on SD, with every epoch of
its recipe. Puebla & Bowers stop at 99% validation accuracy, so their simulations are upper bounds: their
CLIP-ViT stopped in the first of Simulation 5's 20 epochs. The other studies never stop early.

The slot baselines are given the rate of ocrabs, most of whose time is in the encoder that they share.
Drawing the stimuli is left out. It takes hours only for CLEVR-ART, which is path-traced.
"""

from functools import cache

from cogrel.analysis.comparative.published import SVRT_GROUPS
from cogrel.models.catalogue import read_card
from cogrel.models.recipe import Recipe
from cogrel.protocols.request import Request, suite_settings
from cogrel.specs import library
from cogrel.specs.suite import SuiteSpec
from cogrel.specs.task import TaskSpec

# Images a second on one thread, in training and in testing, from docs/results/speed.md.
RATES = {
    "resnet50": (7.86, 26.2),
    "clip-vit": (0.842, 2.5),
    "rvit": (1.29, 4.69),
    "sa-rn": (1.58, 12.1),
    "ocra": (72.8, 246),
    "gamr": (7.43, 19.6),
    "ocrabs": (9.71, 11.5),
    "esbn": (149, 544),
    "autoencoder": (0.58, 1.61),
}
STAND_INS = {"attn-resnet": "resnet50", "mae": "clip-vit"}
# Training on RMTS against SD, timed on the authors' classes: more glimpses, and more slots.
SLOWER_ON_RMTS = {"ocra": 32 / 7.5, "sa-rn": 0.98 / 0.47}
# Each table's study, and its tasks if they are not all of the study's.
TABLES = {
    **{
        f"Simulation {k}": ("puebla-bowers/simulations-1-4", [task])
        for k, task in enumerate(("mts", "sd", "sosd", "rmts"), 1)
    },
    "Simulation 5": ("puebla-bowers/simulation-5", []),
    "Appendix A": ("puebla-bowers/esbn", []),
    **{
        f"Table S{k}": ("webb/art", [f"art/{task}"])
        for k, task in enumerate(("sd", "rmts", "dist3", "id"), 11)
    },
    "Table S15": ("webb/clevr-art", []),
    "Table S16": ("webb/svrt", SVRT_GROUPS["svrt/same-different"]),
    "Table S17": ("webb/svrt", SVRT_GROUPS["svrt/spatial-relations"]),
}
YEAR = 365.25 * 86_400
load = cache(library.load)


def cost(model: str, suite_name: str, task: str) -> tuple[float, float]:
    """Return the training images and the core-seconds of one run that does not stop early."""
    suite = load(SuiteSpec, suite_name)
    settings = read_card(model).settings(task, "paper", suite_name)
    settings |= {key: entry.value for key, entry in suite_settings(suite, "paper").items()}
    sizes, images = suite.spec.sizes(task), len(load(TaskSpec, task).spec.choices) or 1
    passes = settings.get("epochs", Recipe().epochs) * len(suite.spec.train) * images
    training, testing = RATES["ocrabs" if model.startswith("slot-") else STAND_INS.get(model, model)]
    tested = passes * sizes.validation + images * sizes.test * len(suite.spec.test)
    slower = SLOWER_ON_RMTS.get(model, 1) if task == "rmts" else 1
    return passes * sizes.train, slower * (passes * sizes.train / training + tested / testing)


def pretraining_seconds(suite: str) -> float:
    settings = read_card("pretraining/slot-autoencoder").settings("", "paper", suite)
    training, testing = RATES["autoencoder"]
    return settings["epochs"] * (settings["train_size"] / training + 1000 / testing)


def main() -> None:
    print("| table | runs | training images, millions | core-years | to pretrain |\n|---|--:|--:|--:|--:|")
    for table, (name, tasks) in TABLES.items():
        spec = (request := Request(name, {})).spec
        costs = [
            cost(model, suite, task)
            for suite in spec.suites
            for task in tasks or spec.tasks or load(SuiteSpec, suite).spec.tasks
            for model in spec.models
            if request.has_task(model, task)
        ] * (spec.seeds * len(request.grid()))
        images, seconds = map(sum, zip(*costs, strict=True))
        before = sum(pretraining_seconds(each.suite) for each in spec.pretraining)
        years = f"{seconds / YEAR:.3g} | {before / YEAR:.2g}"
        print(f"| {table} | {len(costs):,} | {images / 1e6:,.0f} | {years} |")


if __name__ == "__main__":
    main()
