kind: suite
version: 1
tasks: [task.yaml]
train: [simple/shapes]
factors: {ratio: [1.5, 2]}
test: [vary: ratio]
