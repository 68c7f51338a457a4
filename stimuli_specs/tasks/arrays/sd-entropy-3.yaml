kind: task
description: An array of 8 kinds of item, 2 of each (3 bits). Scored as the share of "different".
extends: arrays/sd-16
preference: [different, same]
answers:
  same: null
  different:
    - same: items.1-2
    - same: items.3-4
    - same: items.5-6
    - same: items.7-8
    - same: items.9-10
    - same: items.11-12
    - same: items.13-14
    - same: items.15-16
    - different: [items.1, items.3, items.5, items.7, items.9, items.11, items.13, items.15]
