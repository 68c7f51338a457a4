kind: family
description: Irregular polygons that lack their top side.
extends: irregular
shape:
  irregular-polygon: {closed: false}
sizes:
  pair:
    shape:
      irregular-polygon: {radius: {integer: [9, 31], mode: 9}}
