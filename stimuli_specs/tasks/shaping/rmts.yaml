kind: task
description: "RMTS in which the sample pair always matches, so that the answer is the pair that matches."
extends: rmts
answers:
  left: [{same: sample}, {same: left}, {different: right}]
  right: [{same: sample}, {different: left}, {same: right}]
