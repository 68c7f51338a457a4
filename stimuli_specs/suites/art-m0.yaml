kind: suite
description: ART with all 100 icons in training, and a twentieth of their combinations withheld.
extends: art-m50
test: [{name: new-problems}]
hold_out: {problems: 0.05, of: 100}
trials_by_task:
  art/sd: {train: 18810, test: 990}
