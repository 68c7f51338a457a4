kind: family
description: Irregular polygons in a random colour, which a different object keeps.
extends: irregular
style:
  colour: {rgb: [1, 255]}
sizes:
  panel:
    style:
      colour: {rgb: [0, 250]}
