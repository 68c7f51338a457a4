kind: study
description: The weights of gamr-mts.yaml, tested on the controlled families.
extends: gamr-mts.yaml
test_families: [controlled/original, controlled/irregular, controlled/regular, controlled/open, controlled/wider,
                controlled/scrambled, controlled/random-color, controlled/filled, controlled/lines, controlled/arrows,
                controlled/rectangles, controlled/straight-lines, controlled/connected-squares,
                controlled/connected-circles]
settings: {test_size: 200}
