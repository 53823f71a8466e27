"""Every stated limit and budget. `docs/limits.md` explains them."""

MESSAGE_CHARACTERS = 8_000
HISTORY_MESSAGES = 1_000

# What the models read of a conversation.
CONTEXT_TURNS = 20
CONTEXT_TOKENS = 512
MESSAGE_TOKENS = 64
