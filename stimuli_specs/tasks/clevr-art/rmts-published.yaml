kind: task
description: CLEVR-ART relational match-to-sample as published, where 73% of source pairs differ.
extends: clevr-art/rmts
suite: clevr-art-published
always:
  - names: [same-source, different-source]
    weights: [27, 73]
    one_of:
      - [{same: source}, {same: target}, {different: [source.1, target.1, foil]}]
      - [{different: source}, {different: target}, {same: foil}, {different: [source, target, foil.1]}]
