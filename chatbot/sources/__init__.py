"""Reads tables, documents, other bots' exports, logs and benchmarks into entries. Start at `reading.read_sources`."""
