kind: task
description: "SOSD in which two unlike pairs are rare, so that each pair alone is a clue to the answer."
extends: sosd
answers:
  different:
    - one_of:
        - [{same: top}, {different: bottom}]
        - [{different: top}, {same: bottom}]
  same: [{same: top}, {same: bottom}]
