kind: task
description: "PSVRT (Kim, Ricci & Serre 2018): are at least two of the patterns the same?"
question: Are the patterns all different, or are two of them the same?
suite: psvrt
canvas: 60
background: [128, 128, 128]
objects:
  patterns: {count: 2}
answers:
  different: [different: patterns]
  same: [same: patterns.1-2]
augment: [flip-horizontal, flip-vertical]
