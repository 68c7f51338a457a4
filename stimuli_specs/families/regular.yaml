kind: family
description: Regular polygons. A different one has another number of sides.
shape:
  polygon:
    sides: {integer: [3, 7]}
    radius: {integer: [9, 36], mode: 11}
    rotation: {integer: [0, 360]}
different: {vary: sides, redraw: rotation}
anchor: origin
padding: 6
sizes:
  pair:
    shape:
      polygon: {radius: {integer: [9, 28], mode: 9}}
  panel:
    shape:
      polygon: {radius: {integer: [9, 14], mode: 9}}
    different: {vary: sides, redraw: [rotation, radius]}
