"""Keeps what was true of one customer from being served to another. Start at `policy.screen`."""
