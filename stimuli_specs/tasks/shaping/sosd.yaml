kind: task
description: "SOSD without the trials that have two unlike pairs, so that each pair alone is a clue."
extends: sosd
answers:
  different:
    - one_of:
        - [{same: top}, {different: bottom}]
        - [{different: top}, {same: bottom}]
  same: [{same: top}, {same: bottom}]
