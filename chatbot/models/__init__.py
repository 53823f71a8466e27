"""The word models, InferSent, IMN and the judge."""
