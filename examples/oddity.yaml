kind: task
description: "Oddity: which of the three objects differs from the other two?"
question: Which shape is unlike the other two, the top, the left or the right one?
objects:
  top: {region: [32, 0, 64, 64]}
  left: {region: [0, 64, 64, 64]}
  right: {region: [64, 64, 64, 64]}
answers:
  top: [{same: [left, right]}, {different: [left, top]}]
  left: [{same: [top, right]}, {different: [top, left]}]
  right: [{same: [top, left]}, {different: [top, right]}]
