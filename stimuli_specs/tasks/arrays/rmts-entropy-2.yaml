kind: task
description: RMTS with a sample of 4 kinds of item (2 bits). Scored as the share of all-different choices.
extends: arrays/rmts-16
preference: [different, same]
always:
  - same: sample.1-4
  - same: sample.5-8
  - same: sample.9-12
  - same: sample.13-16
  - different: [sample.1, sample.5, sample.9, sample.13]
answers:
  left: [{different: left}, {same: right}]
  right: [{same: left}, {different: right}]
