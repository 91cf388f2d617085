"""The agent loop and what surrounds it. Knows nothing of IPython, widgets or SDKs."""
