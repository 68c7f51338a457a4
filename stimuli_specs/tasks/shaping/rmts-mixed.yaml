kind: task
description: "RMTS in which the sample pair mostly matches, so that each pair alone is a clue."
extends: rmts
answers:
  left:
    - one_of:
        - [{same: sample}, {same: left}, {different: right}]
        - [{different: sample}, {different: left}, {same: right}]
  right: [{same: sample}, {different: left}, {same: right}]
