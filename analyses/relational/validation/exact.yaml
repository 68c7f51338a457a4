kind: suite
description: The premack protocol, tested on the families that `relational` was developed against.
extends: premack
test: [original, stars.yaml, cogs.yaml, ovals.yaml, slivers.yaml, ticks.yaml, hooks.yaml, letters.yaml, broken.yaml]
