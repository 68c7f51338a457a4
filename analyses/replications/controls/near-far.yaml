kind: task
description: SD's two contours, asked an easier question. Are they near each other, or far apart?
extends: sd
question: Are the two shapes near or far?
answers:
  near: [{different: pair}, {distance: {objects: pair, max: 55}}]
  far: [{different: pair}, {distance: {objects: pair, min: 75}}]
