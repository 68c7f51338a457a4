kind: task
description: RMTS in which the other pair shares an object with the sample. Scored as a preference.
extends: rmts
suite: object-match
preference: [relational, object-match]
answers:
  left:
    - one_of:
        - [{same: [sample, right.1]}, {same: left}, {different: [sample.1, left.1, right.2]}]
        - [{same: [sample.1, right]}, {different: [sample, left]}]
  right:
    - one_of:
        - [{same: [sample, left.1]}, {same: right}, {different: [sample.1, right.1, left.2]}]
        - [{same: [sample.1, left]}, {different: [sample, right]}]
