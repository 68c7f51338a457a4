kind: suite
description: "Fifteen rules of CVR (Zerroug et al. 2022): find the odd one of four images."
tasks: [cvr/shape, cvr/rotation, cvr/flip, cvr/position, cvr/size, cvr/colour, cvr/count, cvr/inside,
        cvr/contact, cvr/shape-colour, cvr/colour-inside, cvr/size-inside, cvr/position-size,
        cvr/inside-count, cvr/shape-contact]
train: [cvr/contours]
test: [cvr/contours]
trials: {train: 10000, validation: 500, test: 1000}
pooled: {name: CVR, tasks: "cvr/*"}

# From the paper come: four images of 128 pixels, with coloured contours one pixel wide; each rule, and what
# it leaves free; sizes of 0.2 to 0.4 of the canvas; an odd size that is 2 to 3.3 times off; an odd hue 0.15
# of the circle away; an odd place 0.2 of the canvas away; 1 to 5 objects; and a container 2.5 to 4 times as
# large as its content.
#
# cogrel chose: contours of the SVRT's kind; vivid hues; what is held equal where a rule does not say; other
# sizes where objects must nest or many must fit; every size and distance in the combined rules; and the
# numbers of trials.
