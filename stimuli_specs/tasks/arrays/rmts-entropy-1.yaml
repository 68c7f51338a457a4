kind: task
description: RMTS with a sample of 2 kinds of item (1 bit). Scored as the share of all-different choices.
extends: arrays/rmts-16
preference: [different, same]
always:
  - same: sample.1-8
  - same: sample.9-16
  - different: [sample.1, sample.9]
answers:
  left: [{different: left}, {same: right}]
  right: [{same: left}, {different: right}]
