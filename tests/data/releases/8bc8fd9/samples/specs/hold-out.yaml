{
 "kind": "suite",
 "tasks": [
  "sd"
 ],
 "train": [
  "original"
 ],
 "test": [
  {
   "name": "trained",
   "items": "trained"
  },
  {
   "name": "novel"
  }
 ],
 "hold_out": {
  "items": 4,
  "of": 10
 }
}
