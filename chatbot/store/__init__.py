"""The only truth: entries, weights, settings and conversations, in SQLite or PostgreSQL."""
