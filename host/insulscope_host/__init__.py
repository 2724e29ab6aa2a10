"""The engineer's side: datasets, training, evaluation and deployment."""
