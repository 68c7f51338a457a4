kind: suite
description: ART with 85 of its 100 icons withheld from training.
extends: art-m50
hold_out: {items: 85, of: 100}
trials_by_task:
  art/sd: {train: 420, test: 10000}
