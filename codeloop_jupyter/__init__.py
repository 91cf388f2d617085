"""CodeLoop: a coding agent that lives in a Jupyter kernel."""

__version__ = "0.1.0"
