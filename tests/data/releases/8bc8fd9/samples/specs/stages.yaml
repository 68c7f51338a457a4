{
 "kind": "suite",
 "extends": "set-size",
 "stages": [
  4,
  8
 ]
}
