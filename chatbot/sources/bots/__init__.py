"""Other bots' exports. Each reader gives `intents.Intent` records."""
