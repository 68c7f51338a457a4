"""Check that the demo's results show what the README says they do."""

import sys

import cogrel

accuracy = cogrel.load_results(sys.argv[1])["accuracy"].sel(suite="premack", task="mts", seed=0)
learned = accuracy.sel(condition="original").to_series()
transferred = accuracy.drop_sel(condition="original").mean("condition").to_series()
for model in learned.index:
    print(f"{model}: {learned[model]:.1%} on original, {transferred[model]:.1%} on the other 13")
lost = (learned - transferred)[["ocra-small", "ocrabs-small"]]
sys.exit(not (learned.min() > 0.95 and lost.min() > 0.05 and transferred["object-files"] > 0.95))
