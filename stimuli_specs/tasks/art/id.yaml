kind: task
description: "ART identity rules: in which image does the lower row follow the upper row's ABA, ABB or AAA?"
question: In which image does the lower row repeat its shapes in the same pattern as the upper row?
extends: art/dist3
always:
  - same: [top.1, foil.1]
  - names: [aba, abb, aaa]
    one_of:
      - - different: [top.1, top.2, bottom]
        - same: [top.1, top.3]
        - same: [bottom.1, target]
        - same: [top.2, foil.2]
        - same: [bottom.2, foil.3]
      - - different: [top.1, top.2, bottom]
        - same: [top.2, top.3]
        - same: [bottom.2, target]
        - same: [top.2, foil.2]
        - same: [bottom.1, foil.3]
      - - different: [top.1, bottom.1, foil.2, foil.3]
        - same: top
        - same: [bottom, target]
