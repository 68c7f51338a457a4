"""The subject that is not trained, and answers by the distances between its embeddings."""
