"""Private: whatever answers trials. `interface` says what every kind of subject must do."""
