kind: task
description: An array of 4 kinds of item, 4 of each (2 bits). Scored as the share of "different".
extends: arrays/sd-16
preference: [different, same]
answers:
  same: null
  different:
    - same: items.1-4
    - same: items.5-8
    - same: items.9-12
    - same: items.13-16
    - different: [items.1, items.5, items.9, items.13]
