kind: task
description: One row below is symmetrical and the other changes steadily, so only the sample can decide.
extends: kotovsky-gentner/rows
always:
  - same-except: {objects: sample, dimension: $sample}
  - same-except: {objects: [left, right], dimension: $choices}
  - different-shape: [sample.1, left.1]
  - one_of:
      - - same-in: {objects: [left.1, left.3], dimension: $choices}
        - different-in: {objects: left.1-2, dimension: $choices}
        - one_of:
            - increasing: {objects: right, dimension: $choices}
            - decreasing: {objects: right, dimension: $choices}
      - - same-in: {objects: [right.1, right.3], dimension: $choices}
        - different-in: {objects: right.1-2, dimension: $choices}
        - one_of:
            - increasing: {objects: left, dimension: $choices}
            - decreasing: {objects: left, dimension: $choices}
