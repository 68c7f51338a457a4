kind: task
description: "SOSD in which the lower pair always matches, so that the upper pair alone decides."
extends: sosd
answers:
  different: [{different: top}, {same: bottom}]
  same: [{same: top}, {same: bottom}]
