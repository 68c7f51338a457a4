kind: suite
description: "Webb, Mondal & Cohen (2023): CLEVR-ART, tested on solids that share no attribute with those of training."
tasks: [clevr-art/rmts, clevr-art/id]
train: [clevr-art/train]
test: [{name: held-out, family: clevr-art/test}]
# CLEVR-ART has no validation set. This one shows only how well the training problems are learned.
trials: {train: 10000, validation: 100, test: 10000}
settings: {stop_accuracy: null, keep: last}
