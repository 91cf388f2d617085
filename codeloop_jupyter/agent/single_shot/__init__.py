"""Edits that a model writes as text in one reply, and not as tool calls."""
