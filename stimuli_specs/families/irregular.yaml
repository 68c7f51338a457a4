kind: family
description: Polygons with displaced corners. A different one has another number of sides.
shape:
  irregular-polygon:
    sides: {integer: [3, 7]}
    radius: {integer: [9, 31], mode: 10}
    phase: {integer: [0, 360]}
different: {vary: sides, redraw: phase}
anchor: origin
padding: 6
sizes:
  pair:
    shape:
      irregular-polygon: {radius: {integer: [9, 27], mode: 10}}
  panel:
    shape:
      irregular-polygon: {radius: {integer: [9, 14], mode: 9}}
    different: {vary: sides, redraw: [phase, radius]}
