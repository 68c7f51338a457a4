kind: suite
description: "Webb, Mondal & Cohen (2023): ART with 50 of its 100 icons withheld from training."
tasks: [art/sd, art/rmts, art/dist3, art/id]
train: [art/icons]
test: [{name: held-out}]
hold_out: {items: 50, of: 100}
# ART has no validation set. This one shows only how well the training problems are learned.
trials: {train: 10000, validation: 200, test: 10000}
trials_by_task:
  art/sd: {train: 4900, test: 4900}
settings: {stop_accuracy: null, keep: last}
