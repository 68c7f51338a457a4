kind: suite
description: ART with 95 of its 100 icons withheld from training.
extends: art-m50
hold_out: {items: 95, of: 100}
trials_by_task:
  art/sd: {train: 40, validation: 40, test: 10000}
  art/rmts: {train: 480}
  art/dist3: {train: 360}
  art/id: {train: 8640}
