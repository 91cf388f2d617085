"""What a model is sent: the system prompt, the map of the workspace, and a history that fits its window."""
