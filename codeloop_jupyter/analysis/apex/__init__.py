"""Apex as a whole program: its syntax, names, calls and values."""
