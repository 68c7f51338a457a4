kind: suite
description: The intruder among 11 quadrilaterals, after Sablé-Meyer et al. (2021). All are trained on.
tasks: [intruder]
# One family, so that each batch mixes the shapes. Batch norm would otherwise tell a network which it has.
train: [quadrilaterals/all]
test:
  - {name: square, family: quadrilaterals/square, levels: {regularities: 19}}
  - {name: rectangle, family: quadrilaterals/rectangle, levels: {regularities: 15}}
  - {name: rhombus, family: quadrilaterals/rhombus, levels: {regularities: 9}}
  - {name: parallelogram, family: quadrilaterals/parallelogram, levels: {regularities: 7}}
  - {name: right-kite, family: quadrilaterals/right-kite, levels: {regularities: 7}}
  - {name: isosceles-trapezoid, family: quadrilaterals/isosceles-trapezoid, levels: {regularities: 5}}
  - {name: kite, family: quadrilaterals/kite, levels: {regularities: 5}}
  - {name: right-hinge, family: quadrilaterals/right-hinge, levels: {regularities: 2}}
  - {name: hinge, family: quadrilaterals/hinge, levels: {regularities: 1}}
  - {name: trapezoid, family: quadrilaterals/trapezoid, levels: {regularities: 1}}
  - {name: irregular, family: quadrilaterals/irregular, levels: {regularities: 0}}
# The baboons had about 6,300 trials in all. The test trials are for each shape.
trials: {train: 26400, validation: 2640, test: 1200}

# The design was read in a replication's description of the paper. From it come: six white shapes on black, in
# two rows, each centred on its centroid; the corners of the 11 shapes; four deviants that move one corner by
# 0.43; six rotations and six scales, each used once in a display; and the deviant as the majority on half of
# the trials.
#
# cogrel chose the canvas, the spacing and 19 pixels to the paper's unit. For a turned corner, it takes 0.43
# as the straight distance moved. A coin decides the majority and the shape of each trial, where the paper has
# balanced blocks.
