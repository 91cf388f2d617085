"""The loop for a model that cannot find its own way: one decision at a time, and code in a fence."""
