"""Keeps one customer's details from being served to another."""

from chatbot.privacy.holds import hold_private

__all__ = ["hold_private"]
