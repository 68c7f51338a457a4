kind: task
description: "Second-order same-different: do the upper and lower pairs show the same relation?"
question: Each pair of shapes either matches or does not. Are the upper pair and the lower pair the same or different in this?
size: panel
objects:
  top: {count: 2, region: [32, 0, 64, 64]}
  bottom: {count: 2, region: [32, 64, 64, 64]}
answers:
  different:
    - one_of:
        - [{same: top}, {different: bottom}]
        - [{different: top}, {same: bottom}]
  same:
    - one_of:
        - [{same: top}, {same: bottom}]
        - [{different: top}, {different: bottom}]
augment: [flip-horizontal, flip-vertical]
