kind: suite
description: The premack protocol on the controlled families, in which no crude measure tells the answer.
extends: premack
train: [controlled/original]
test:
  - controlled/original
  - controlled/irregular
  - controlled/regular
  - controlled/open
  - controlled/wider
  - controlled/scrambled
  - controlled/random-color
  - controlled/filled
  - controlled/lines
  - controlled/arrows
  - controlled/rectangles
  - controlled/straight-lines
  - controlled/connected-squares
  - controlled/connected-circles

# The controlled families place each object by the middle of its box, and leave out the smallest sizes so that
# differences stay easy to see. In controlled/scrambled every object is in four pieces, or else counting blobs
# would give the answer. A test recovers every label from the geometry alone.
