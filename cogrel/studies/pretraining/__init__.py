"""Pretraining the slot autoencoder."""
