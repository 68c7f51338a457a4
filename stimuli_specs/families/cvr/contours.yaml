kind: family
description: Random outlines for CVR, whose tasks give them their sizes and colours.
shape:
  contour: {radius: 11, hole: 0.2}
