"""Applies a mapping, and checks what the org will check."""
