kind: task
description: "PSVRT (Kim, Ricci & Serre 2018): do the patterns lie more side by side, or one above another?"
question: Do the patterns lie more along the horizontal, or along the vertical?
extends: psvrt/sd
# Half of the images have two patterns that are the same, as in psvrt/sd.
always:
  - one_of: [different: patterns, same: patterns.1-2]
answers:
  horizontal: [along: {objects: patterns, axis: horizontal}]
  vertical: [along: {objects: patterns, axis: vertical}]
