"""How much do the dot products between frozen slots say of the answer? CoRelNet and ESBN see nothing else.

python analyses/art-sd-reduced/similarities.py

It compares the products of whole slots with those of the slots' features alone, which are what OCRAbs uses.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

import cogrel

ENCODER = {"slots": 3, "resolution": 32, "width": 32, "encoder_depth": 2, "input_range": "inverted"}


@torch.no_grad()
def decodable(n: int = 2000) -> dict[str, float]:
    """Return the cross-validated accuracy of boosted trees on `n` training problems, by what is compared."""
    torch.manual_seed(0)
    weights = str(Path(__file__).with_name("slots.safetensors"))
    network: Any = cogrel.create_model("slot-corelnet", task="art/sd", weights=weights, **ENCODER)
    trials = list(cogrel.trials("art/sd", n=n, suite="art-m50", split="train"))
    pixels = torch.from_numpy(np.concatenate([trial.images() for trial in trials])).movedim(-1, 1)
    found = [network.model.encoder(network.preprocess(batch)) for batch in pixels.split(100)]
    accuracies = {}
    for part in ("vectors", "features"):
        slots = network.model.norm(torch.cat([getattr(batch, part) for batch in found]))
        # Slots come in no order.
        products = (slots @ slots.mT).flatten(1).sort().values.numpy()
        trees = HistGradientBoostingClassifier(random_state=0)
        accuracies[part] = cross_val_score(trees, products, [trial.label for trial in trials], cv=3).mean()
    return accuracies


if __name__ == "__main__":
    accuracy = decodable()
    print(f"Whole slots: {accuracy['vectors']:.1%}. Their features alone: {accuracy['features']:.1%}.")
