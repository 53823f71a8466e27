"""Reads FAQ tables, chat logs and benchmark files into entries. Start at `reading.read_sources`."""
