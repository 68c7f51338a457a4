kind: suite
description: Train on rows that match in size; test across dimensions and polarities (Kotovsky & Gentner 1996).
tasks: [kotovsky-gentner/rows]
train: [simple/shapes]
factors:
  sample: [size, shade]
  choices: [size, shade]
  polarity: [same, reversed]
test:
  - vary: [sample, choices, polarity]
  # In the rows above, as in the paper, only the match is regular. Here the sample has to be looked at.
  - {name: rivals, task: kotovsky-gentner/rivals, vary: []}

# Only the paper's abstract was read. cogrel chose three objects to a row, three sizes, three shades of blue
# in place of saturation, and a foil that has the match's objects in another order.
