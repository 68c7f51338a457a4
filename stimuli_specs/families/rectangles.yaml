kind: family
description: Upright rectangles. A different one has another width or another height.
shape:
  rectangle:
    width: &side
      choice: [16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60]
      weights: [6, 6, 6, 6, 5, 5, 5, 5, 4, 4, 3, 2]
    height: *side
different: [{vary: width}, {vary: height}]
anchor: origin
sizes:
  panel:
    shape:
      rectangle:
        width: &panel-side
          choice: [8, 12, 16, 20, 24, 28, 32]
          weights: [7, 7, 6, 5, 4, 3, 2]
        height: *panel-side
