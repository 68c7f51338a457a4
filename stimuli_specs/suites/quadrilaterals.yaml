kind: suite
description: The intruder among 11 quadrilaterals, after Sablé-Meyer et al. (2021). All are trained on.
tasks: [intruder]
train: [quadrilaterals/square, quadrilaterals/rectangle, quadrilaterals/rhombus,
        quadrilaterals/parallelogram, quadrilaterals/right-kite, quadrilaterals/isosceles-trapezoid,
        quadrilaterals/kite, quadrilaterals/right-hinge, quadrilaterals/hinge, quadrilaterals/trapezoid,
        quadrilaterals/irregular]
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
# For each shape. The baboons had about 570 trials of each.
trials: {train: 2400, validation: 240, test: 1200}
