kind: suite
description: The PSVRT, with a network trained at each level of three factors. The levels are cogrel's.
tasks: [psvrt/sd, psvrt/sr]
train: [psvrt/bits]
factors:
  side: {set: family.shape.bits.side, levels: [3, 4, 6], train: each}
  canvas: {set: task.canvas, levels: [30, 60, 90], train: each}
  items: {set: task.objects.patterns.count, levels: [2, 3, 4], train: each}
# One at a time, with the other two as the task and family have them.
test: [vary: side, vary: canvas, vary: items]
trials: {train: 200000, validation: 2000, test: 10000}

# From the paper come the random patterns, the two questions and the three factors. Two 4 x 4 patterns on 60
# pixels of grey are as in the ICARE images (Spiegl, 2020). The paper's levels were not read.
#
# cogrel chose the rest. Each question has images of its own, drawn by the same rules. Patterns keep a pixel
# from each other and from the edge. With more than two items, "same" means that at least two are, and the
# direction is the mean over all pairs.
