"""The slot autoencoder, and the models that reason over its frozen slots."""
