"""Text to comparable forms: folding, language and hashed terms."""
