"""Scores a model on a benchmark file, or a built bot on cases, and reports the figures."""
