"""Training of InferSent, IMN and the judge."""
