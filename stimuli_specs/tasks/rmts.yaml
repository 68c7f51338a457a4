kind: task
description: "Relational match-to-sample: which lower pair shows the relation of the upper pair?"
question: In which lower group, the left or the right, are the shapes related in the same way as in the upper group?
size: panel
objects:
  sample: {count: 2, region: [32, 0, 64, 64]}
  left: {count: 2, region: [0, 64, 64, 64]}
  right: {count: 2, region: [64, 64, 64, 64]}
answers:
  left:
    - one_of:
        - [{same: sample}, {same: left}, {different: right}]
        - [{different: sample}, {different: left}, {same: right}]
  right:
    - one_of:
        - [{same: sample}, {different: left}, {same: right}]
        - [{different: sample}, {same: left}, {different: right}]
