kind: task
description: An array of 2 kinds of item, 8 of each (1 bit). Scored as the share of "different".
extends: arrays/sd-16
preference: [different, same]
answers:
  same: null
  different:
    - same: items.1-8
    - same: items.9-16
    - different: [items.1, items.9]
