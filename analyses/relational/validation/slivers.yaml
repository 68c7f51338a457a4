kind: family
description: Very thin ovals whose lengths differ by as little as four units.
shape:
  ellipse: {radius: {integer: [16, 24], step: 2}, aspect: 0.05, rotation: {uniform: [0, 180]}}
different: {vary: [radius]}
sizes:
  panel:
    shape:
      ellipse: {radius: {integer: [6, 14], step: 2}}
