kind: task
description: RMTS with a sample of 8 kinds of item (3 bits). Scored as the share of all-different choices.
extends: arrays/rmts-16
preference: [different, same]
always:
  - same: sample.1-2
  - same: sample.3-4
  - same: sample.5-6
  - same: sample.7-8
  - same: sample.9-10
  - same: sample.11-12
  - same: sample.13-14
  - same: sample.15-16
  - different: [sample.1, sample.3, sample.5, sample.7, sample.9, sample.11, sample.13, sample.15]
answers:
  left: [{different: left}, {same: right}]
  right: [{same: left}, {different: right}]
