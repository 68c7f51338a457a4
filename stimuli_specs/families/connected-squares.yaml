kind: family
description: Two squares that meet at a corner. A different object is their mirror image.
extends: lines
shape:
  points: {closed: true}
