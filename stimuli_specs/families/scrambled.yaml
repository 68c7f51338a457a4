kind: family
description: Regular polygons. A different object is the same polygon with its quadrants moved apart.
shape:
  polygon:
    sides: {integer: [3, 7]}
    radius: {integer: [9, 17]}
    rotation: {integer: [0, 360]}
different:
  set: {scramble: 0.5}
anchor: origin
padding: 4
sizes:
  panel:
    shape:
      polygon: {radius: 9.5}
