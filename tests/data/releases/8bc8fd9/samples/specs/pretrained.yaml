{
 "kind": "study",
 "models": [
  "slot-corelnet"
 ],
 "tasks": [
  "sd"
 ],
 "test_families": [
  "original"
 ],
 "settings": {
  "train_size": 4,
  "test_size": 4,
  "epochs": 1,
  "model.hidden": 2
 },
 "pretraining": {
  "suite": "hold-out.yaml",
  "settings": {
   "train_size": 4,
   "test_size": 2,
   "epochs": 1,
   "model": {
    "resolution": 8,
    "width": 4,
    "decoder_depth": 1
   }
  }
 }
}
