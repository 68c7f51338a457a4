kind: suite
description: The premack-controlled protocol, tested on the families that `relational` was developed against.
extends: premack-controlled
test:
  - controlled/original
  - loose-stars.yaml
  - loose-cogs.yaml
  - loose-ovals.yaml
  - loose-hooks.yaml
  - loose-letters.yaml
  - loose-broken.yaml
