"""Check that the demo's results show what the README says they do."""

import sys

import cogrel

accuracy = cogrel.load_results(sys.argv[1])["accuracy"].sel(suite="premack", task="mts", seed=0)
learned = float(accuracy.sel(model="small-cnn", condition="original"))
transferred = float(accuracy.sel(model="object-files").drop_sel(condition="original").mean())
print(f"small-cnn on original: {learned:.1%}; object-files on the other 13: {transferred:.1%}")
sys.exit(not (learned > 0.8 and transferred > 0.95))
